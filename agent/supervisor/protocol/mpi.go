package protocol

// MPI is what a task needs to find the other ranks of its step.
type MPI struct{}
