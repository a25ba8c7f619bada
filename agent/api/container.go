package api

// Container describes the container in which a command's tasks run.
type Container struct {
	// Image is the absolute path of a file or a folder, or a name such as docker://alpine.
	// A step may leave it out, to use the container that has its Name, or else its job's.
	Image   string  `json:"image,omitempty"`
	Mounts  []Mount `json:"mounts,omitempty"`
	WorkDir string  `json:"workdir,omitempty"` // within the container; by default the command's directory

	Name       string   `json:"name,omitempty"`       // steps of a job that have the same name share a container
	ImageEnv   bool     `json:"image_env,omitempty"`  // the image's variables win over the command's
	KeepEnv    []string `json:"keep_env,omitempty"`   // the command's variables that win even with ImageEnv
	NoHome     bool     `json:"no_home,omitempty"`    // the user's home is not mounted
	Writable   bool     `json:"writable,omitempty"`   // the image's files can be changed, and the changes are thrown away
	RemapRoot  bool     `json:"remap_root,omitempty"` // the user appears as root in the container
	Entrypoint bool     `json:"entrypoint,omitempty"` // the command is given to the image's entry point
}

// Mount makes a path of the host's visible in a container. Both paths are absolute.
type Mount struct {
	Source   string `json:"source"`
	Target   string `json:"target,omitempty"` // by default the same
	ReadOnly bool   `json:"read_only,omitempty"`
}

// MaxMounts is the most mounts that a container may have.
const MaxMounts = 256
