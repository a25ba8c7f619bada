package isolate

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Members returns the pids of the task's processes.
func (t *Task) Members() []int { return t.tracker.members() }

// SignalExcept is Signal for a task whose command is not its first process, as in a container. It signals the command's
// process group, and every other process except those in spared.
func (t *Task) SignalExcept(sig unix.Signal, commandPID int, spared []int) {
	inGroup := false
	others := slices.DeleteFunc(t.tracker.members(), func(pid int) bool {
		group, err := unix.Getpgid(pid)
		inGroup = inGroup || group == commandPID
		return err != nil || group == commandPID || slices.Contains(spared, pid)
	})
	if inGroup { // the process group still exists, so its id has not been reused
		_ = unix.Kill(-commandPID, sig) // they may have gone since
	}
	signalEach(others, sig)
}
