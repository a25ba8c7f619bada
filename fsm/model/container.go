package model

// Container says in what a step's tasks run.
type Container struct {
	Image   string  // a file or a folder, absolute, or a name such as docker://alpine
	Mounts  []Mount `cbor:",omitempty"`
	WorkDir string  `cbor:",omitempty"` // within it; empty for the job's directory

	// For pyxis's options:
	Name       string   `cbor:",omitempty"` // steps of a job that have the same one share a container
	ImageEnv   bool     `cbor:",omitempty"` // the image's variables win over the job's
	KeepEnv    []string `cbor:",omitempty"` // but for these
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
