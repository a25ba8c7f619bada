package model

import "strings"

// MemBasis says whether a job asked for memory per slot or per host, so that a modify can rescale it. Empty means per task.
type MemBasis string

// The values of MemBasis.
const (
	MemForSlot MemBasis = "slot"
	MemForHost MemBasis = "host"
)

// Check refuses an unknown basis.
func (b MemBasis) Check() error {
	if b != "" && b != MemForSlot && b != MemForHost {
		return Errorf(Invalid, "mem_basis is slot or host, not %.40q", b)
	}
	return nil
}

// HasMemPerSlot reports whether a request of the job has its memory per slot, by the owner's choice or the queue's default.
func (s *Spec) HasMemPerSlot(request *Request) bool {
	switch {
	case request.PerTask.Get(Mem) == 0 || request.PerHost.Get(Mem) > 0:
		return false
	case s.MemBasis == "" && s.Frontend == "" && s.SubmittedWith() != "": // format 1 records this only in the environment
		return s.MemPerSlot || strings.Contains(s.Launch.Env.String(), "\x00SLURM_MEM_PER_CPU=")
	}
	return s.MemPerSlot || s.MemBasis == MemForSlot
}
