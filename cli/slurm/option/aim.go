package option

import (
	"syscall"

	"xce/agent/api"
)

// NarrowAim limits a signal to each task's first process, except for SIGKILL, SIGCONT and SIGSTOP, which Slurm sends to all.
func NarrowAim(aim api.Aim, signal int32) api.Aim {
	aim.Alone = signal != int32(syscall.SIGKILL) && signal != int32(syscall.SIGCONT) && signal != int32(syscall.SIGSTOP)
	return aim
}
