package health

import (
	"fmt"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// The kinds of worker fault that the state records. xce cluster check, /healthz and the metrics all use them.
const (
	faultAbsent      = "absent"
	faultLaunch      = "launch"
	faultHook        = "hook"
	faultHealthCheck = "health_check"
	faultUser        = "user_launches"
	faultGPU         = "gpu"
	faultStuck       = "stuck_tasks"
)

type hostFault struct {
	kind, check string
	problem     string // safe for anyone to read, as in /healthz
	detail      string // may name users and paths
	advice      string
}

// hostFaults returns a worker's faults. A worker that an admin has drained and switched off has none.
func hostFaults(host *state.Host) (faults []hostFault) {
	if host.Absent {
		if !drainedByAdmin(host) || host.Jobs > 0 {
			faults = append(faults, hostFault{faultAbsent, checkContact, fmt.Sprintf("it is UNAVAIL, with %d jobs", host.Jobs), "",
				"start its agent, or mend its network; if it is gone for good, run xce cluster remove NAME"})
		}
		return faults
	}
	if fault := drainFault(host); fault != nil {
		faults = append(faults, *fault)
	}
	for _, f := range host.Failures {
		if f.Job != 0 {
			faults = append(faults, hostFault{faultUser, checkLaunch, fmt.Sprintf("it failed to launch job %d of %s, which then started elsewhere", f.Job, f.User), f.Detail,
				"see whether it lacks a file system or a program; this clears when a job of that user starts there, or with xce worker resume NAME"})
		}
	}
	if len(host.LostGPUs) > 0 && !drainedByAdmin(host) {
		faults = append(faults, hostFault{faultGPU, checkGPU, "it has GPUs that are lost, or whose driver hangs", strings.Join(host.LostGPUs, ", "),
			"see its log and the kernel's; to do without them, list the rest in its agent's --resource gpu="})
	}
	return faults
}

// drainFault returns the fault that keeps all jobs off a worker. It is nil if there is none, or if an admin has drained
// the worker.
func drainFault(host *state.Host) *hostFault {
	const byItself, byHand = "mend that; it then resumes by itself", "mend that, and run xce worker resume NAME"
	switch cause := state.DrainCause(host.Worker); {
	case host.Fault != "":
		return &hostFault{faultLaunch, checkLaunch, "it cannot launch jobs", host.Fault, byItself}
	case cause == model.DrainedForLaunch:
		return &hostFault{faultLaunch, checkLaunch, "it could not launch a job", strings.TrimPrefix(host.DrainReason, state.CannotLaunch), byHand}
	case cause == model.DrainedForHook:
		return &hostFault{faultHook, checkHook, "a prolog or epilog failed", strings.TrimPrefix(host.DrainReason, state.HookFailed), byHand}
	case host.DrainedByHealth:
		return &hostFault{faultHealthCheck, checkHook, "its health check fails", host.HealthError, byItself}
	}
	return nil
}

func drainedByAdmin(host *state.Host) bool {
	return state.DrainCause(host.Worker) == model.DrainedByAdmin
}

func hostFindings(host *state.Host) (found []api.Finding) {
	for _, fault := range hostFaults(host) {
		switch {
		case fault.kind == faultLaunch && host.SupervisorSilent: // polling the host gives the same finding
		case fault.detail == "":
			found = append(found, finding(fault.check, host.Name, fault.advice, "%s", fault.problem))
		default:
			found = append(found, finding(fault.check, host.Name, fault.advice, "%s: %s", fault.problem, fault.detail))
		}
	}
	return found
}

// stuckTasks returns a host's stuck tasks. Preparing a container's image may legitimately take long, so it does not
// count.
func stuckTasks(view *state.State, host string) (stuck []*model.Task) {
	for task := range view.TasksOn(host) {
		if task.Stuck != "" && !task.PreparesImage {
			stuck = append(stuck, task)
		}
	}
	return stuck
}

// FaultyWorkers counts the workers that have each kind of fault.
func FaultyWorkers(view *state.State) map[string]int {
	counts := map[string]int{faultAbsent: 0, faultLaunch: 0, faultHook: 0, faultHealthCheck: 0, faultUser: 0, faultGPU: 0, faultStuck: 0}
	for host := range view.Hosts() {
		for _, fault := range slices.CompactFunc(hostFaults(host), func(a, b hostFault) bool { return a.kind == b.kind }) {
			counts[fault.kind]++
		}
		if !host.Absent && len(stuckTasks(view, host.Name)) > 0 {
			counts[faultStuck]++
		}
	}
	return counts
}

// Versions counts the distinct versions of xce on the nodes that are not UNAVAIL.
func Versions(view *state.State) int {
	versions := map[string]bool{}
	for member := range view.Nodes() {
		if member.Version != "" && !IsAbsent(view, member) {
			versions[fmt.Sprint(member.Version, " ", member.Format)] = true
		}
	}
	return len(versions)
}
