package model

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
