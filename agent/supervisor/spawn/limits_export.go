package spawn

import (
	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// Limit is a resource limit as the kernel takes it.
type Limit struct {
	Resource int
	Value    unix.Rlimit
}

// CutLimits does for a process that sets a task's limits itself what a spawner does for the rest.
func CutLimits(wanted []model.Ulimit) (limits []Limit, warnings string) {
	cut, warnings := cutLimits(wanted)
	for _, limit := range cut {
		limits = append(limits, Limit{limit.resource, limit.value})
	}
	return limits, warnings
}
