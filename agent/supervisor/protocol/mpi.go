package protocol

// MPI is what a task needs to find the other ranks of its step, or to start some with mpirun.
type MPI struct {
	// Tasks has the number of ranks on each of the step's hosts. It is empty if the task is to have no PMI.
	Tasks []int32 `cbor:",omitempty"`
	Host  int32   `cbor:",omitempty"` // this one's place among them
	PMIx  bool    `cbor:",omitempty"` // Open MPI's launcher is to start it, even if its program does not show that it needs that
	Alone bool    `cbor:",omitempty"` // it is a world of one, though it has the variables of a step of Slurm's

	// For mpirun in a job's command:
	Hybrid   bool   `cbor:",omitempty"` // each of its ranks will have several slots
	Hostfile string `cbor:",omitempty"` // what Open MPI 5, which reads hosts only from a file, is to find in one
}
