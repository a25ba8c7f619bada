// Package ulimit names the resource limits that are propagated to a job, and reads this process's limits.
package ulimit

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// Kind is one kind of resource limit.
type Kind struct {
	Name     string
	Resource int
}

// Kinds are the limits that Slurm propagates, by name. The others, such as those
// on priority, are the host's to set.
var Kinds = [...]Kind{
	{"as", unix.RLIMIT_AS}, {"core", unix.RLIMIT_CORE}, {"cpu", unix.RLIMIT_CPU}, {"data", unix.RLIMIT_DATA},
	{"fsize", unix.RLIMIT_FSIZE}, {"memlock", unix.RLIMIT_MEMLOCK}, {"nofile", unix.RLIMIT_NOFILE},
	{"nproc", unix.RLIMIT_NPROC}, {"rss", unix.RLIMIT_RSS}, {"stack", unix.RLIMIT_STACK},
}

// Inherited returns the soft limits that this process was started with, one for each of Kinds.
// The caller must not change the slice.
var Inherited = sync.OnceValue(func() []model.Ulimit {
	// Go raises RLIMIT_NOFILE at start-up, and restores it only before an exec. So make an exec that fails, to read the original.
	var raised unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &raised) // these calls fail only for bad arguments
	_ = syscall.Exec("", nil, nil)
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_NOFILE, &raised) }()

	limits := make([]model.Ulimit, len(Kinds))
	for i, kind := range Kinds {
		var limit unix.Rlimit
		_ = unix.Getrlimit(kind.Resource, &limit)
		limits[i] = model.Ulimit{Name: kind.Name, Soft: limit.Cur}
	}
	return limits
})

// Limit is a resource limit as the kernel takes it.
type Limit struct {
	Resource int
	Value    unix.Rlimit
}

// Clamp returns the limits that a task must set, each lowered to the host's hard limit. It also returns a line of
// warning for each limit that the user set explicitly and that had to be lowered.
func Clamp(wanted []model.Ulimit) (limits []Limit, warnings string) {
	for _, kind := range Kinds {
		i := slices.IndexFunc(wanted, func(limit model.Ulimit) bool { return limit.Name == kind.Name })
		var current unix.Rlimit
		if i < 0 || unix.Getrlimit(kind.Resource, &current) != nil {
			continue
		}
		want := wanted[i]
		if want.Named && want.Soft > current.Max {
			asked := "unlimited"
			if want.Soft != model.Unlimited {
				asked = strconv.FormatUint(want.Soft, 10)
			}
			warnings += fmt.Sprintf("xce: the limit %s is %d and not %s, since this host allows no more\n", kind.Name, current.Max, asked)
		}
		if soft := min(want.Soft, current.Max); soft != current.Cur {
			limits = append(limits, Limit{kind.Resource, unix.Rlimit{Cur: soft, Max: current.Max}})
		}
	}
	return limits, warnings
}
