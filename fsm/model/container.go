package model

// Container describes the container in which a step's tasks run.
type Container struct {
	Image   string  // a file or a folder, absolute, or a name such as docker://alpine
	Mounts  []Mount `cbor:",omitempty"`
	WorkDir string  `cbor:",omitempty"` // inside the container; empty for the job's directory

	// The remaining fields are the options of pyxis, Slurm's container plugin.
	Name       string   `cbor:",omitempty"` // a job's steps with the same name share a container
	ImageEnv   bool     `cbor:",omitempty"` // the image's variables win over the job's
	KeepEnv    []string `cbor:",omitempty"` // with ImageEnv: the job's variables that still win
	NoHome     bool     `cbor:",omitempty"`
	Writable   bool     `cbor:",omitempty"`
	RemapRoot  bool     `cbor:",omitempty"`
	Entrypoint bool     `cbor:",omitempty"`
}

// Mount makes a path of the host's visible in a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool `cbor:",omitempty"`
}
