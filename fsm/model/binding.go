package model

// Confinement says whether a job is kept to hardware threads of its own.
type Confinement uint8

// The confinements.
const (
	ConfineByDefault Confinement = iota // as the host does by default
	ConfineToCores
	ConfineNone
)

// Binding says where a step's tasks run, and where their memory is, within what their job has on a host.
type Binding struct {
	Confine Confinement `cbor:",omitempty"` // counts only in a job's own launch

	// CPU is what each task is bound to, in Slurm's words: none, cores, threads, sockets, ldoms, rank, rank_ldom or, with
	// CPUList, map_cpu, mask_cpu, map_ldom or mask_ldom. With auto it gets its slots' threads, and with "" it is not bound.
	CPU     string   `cbor:",omitempty"`
	CPUList []string `cbor:",omitempty"` // for each task of a host in turn, as typed
	// Mem is none, local, rank or, with MemList, map_mem or mask_mem.
	Mem       string   `cbor:",omitempty"`
	MemList   []string `cbor:",omitempty"`
	MemPrefer bool     `cbor:",omitempty"` // it may go elsewhere once those nodes are full

	ThreadsPerCore int32 `cbor:",omitempty"` // the most that are used; 0 for all
	TasksPerCore   int32 `cbor:",omitempty"` // the same
	Verbose        bool  `cbor:",omitempty"` // each task says on its standard error how it is bound
}

// Topology counts the processors that a host's agent may use.
type Topology struct {
	Sockets, Nodes, Cores, Threads int32
	ThreadsPerCore                 int32 // the most that a core has
	Confines                       bool  // jobs are by default
}
