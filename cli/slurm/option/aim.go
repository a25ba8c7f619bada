package option

import (
	"syscall"

	"xce/agent/api"
)

// NarrowAim aims a signal only at each task's first process, unless Slurm stops, resumes or kills all processes with it.
func NarrowAim(aim api.Aim, signal int32) api.Aim {
	aim.Alone = signal != int32(syscall.SIGKILL) && signal != int32(syscall.SIGCONT) && signal != int32(syscall.SIGSTOP)
	return aim
}
