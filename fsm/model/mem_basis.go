package model

import "strings"

// MemBasis is what an amount of memory was asked for, and so what it follows when a job is modified. It is empty for each task.
type MemBasis string

// The bases.
const (
	MemForSlot MemBasis = "slot"
	MemForHost MemBasis = "host"
)

// Check refuses one that is unknown.
func (b MemBasis) Check() error {
	if b != "" && b != MemForSlot && b != MemForHost {
		return Errorf(Invalid, "mem_basis is slot or host, not %.40q", b)
	}
	return nil
}

// HasMemPerSlot reports whether the memory of one of the job's requests was given for each slot, by its owner or by its queue.
func (s *Spec) HasMemPerSlot(request *Request) bool {
	switch {
	case request.PerTask.Get(Mem) == 0 || request.PerHost.Get(Mem) > 0:
		return false
	case s.MemBasis == "" && s.Frontend == "" && s.SubmittedWith() != "": // the first format has only the variable
		return s.MemPerSlot || strings.Contains(s.Launch.Env.String(), "\x00SLURM_MEM_PER_CPU=")
	}
	return s.MemPerSlot || s.MemBasis == MemForSlot
}
