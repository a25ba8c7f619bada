// Package ulimit names the resource limits that travel with a job, and reads this process's.
package ulimit

import (
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// Kind is one limit.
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
	// Go raises the limit on open files as it starts, and puts it back only for an exec, even one that fails.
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
