package launch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"xce/agent/api"
	"xce/cli/slurm/option"
)

// reportTasks names the tasks that failed, and returns srun's status.
func (c *command) reportTasks(step api.StepStatus) exitStatus {
	if step.Detail != "" {
		c.Notef("error: %s", step.Detail)
	}
	failed := slices.Clone(step.Failed)
	if len(step.Hosts) == 1 && step.ExitCode != 0 {
		failed = []api.Failure{{Code: step.ExitCode, Signaled: step.Signaled, OverMemory: step.OverMemory}}
	}
	for i := range failed {
		failed[i].Code = cmp.Or(option.ExecErrno(failed[i].Code, step.LaunchFailure), failed[i].Code)
	}
	status := cmp.Or(statusOfTasks(failed), exitStatus(step.ExitCode))
	slices.SortFunc(failed, func(a, b api.Failure) int { return cmp.Compare(a.Rank, b.Rank) })
	for len(failed) > 0 {
		first, next, n := failed[0], failed[0], 0
		for n < len(failed) && failed[n] == next && step.Hosts[next.Rank] == step.Hosts[first.Rank] {
			n, next.Rank = n+1, next.Rank+1
		}
		tasks := fmt.Sprint("task ", first.Rank)
		if n > 1 {
			tasks = fmt.Sprintf("tasks %d-%d", first.Rank, failed[n-1].Rank)
		}
		c.Notef("error: %s: %s: %s", step.Hosts[first.Rank], tasks, describeFailure(first))
		failed = failed[n:]
	}
	return status
}

// statusOfTasks returns srun's status for failures that are in order of time. As in Slurm, running out of
// memory takes precedence, then the first signal, and then the highest exit status.
func statusOfTasks(failed []api.Failure) (highest exitStatus) {
	if slices.ContainsFunc(failed, func(f api.Failure) bool { return f.OverMemory }) {
		return exitFailed
	}
	for _, failure := range failed {
		if failure.Signaled {
			return exitStatus(failure.Code)
		}
		highest = max(highest, exitStatus(failure.Code))
	}
	return highest
}

func describeFailure(failure api.Failure) string {
	switch {
	case failure.OverMemory:
		return "Out Of Memory"
	case failure.Signaled:
		name := syscall.Signal(failure.Code - 128).String()
		return strings.ToUpper(name[:1]) + name[1:]
	}
	return fmt.Sprint("Exited with exit code ", failure.Code)
}
