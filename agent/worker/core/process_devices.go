package core

import (
	"strings"

	"xce/fsm/model"
)

// deviceVariables lists the devices that a task was given. For a resource that the task
// did not ask for, the list is empty, so that the task does not use other jobs' devices.
func (r *Reconciler) deviceVariables(placement *model.Placement, isolateGPUs bool) (variables []string) {
	for _, offered := range r.config.Offer.Devices {
		if offered.Resource != model.GPU {
			name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(offered.Resource))
			variables = append(variables, "XCE_"+name+"_DEVICES="+strings.Join(placement.Share.DevicesOf(offered.Resource), ","))
		}
	}
	if ids := placement.Share.GPUs(); r.gpus.Managed() || len(ids) > 0 {
		variables = append(variables, "XCE_GPU_DEVICES="+strings.Join(ids, ","))
		variables = append(variables, r.gpus.Variables(ids, runGPUs(placement), isolateGPUs)...)
	}
	return variables
}

// runGPUs returns all the GPUs that a task's run holds on this host.
func runGPUs(placement *model.Placement) []string {
	share := placement.Share
	if placement.RunDevices != nil {
		share.Devices = placement.RunDevices
	}
	return share.GPUs()
}

// decideGPUIsolation decides whether a new task is denied access to other jobs' GPUs. A run's tasks share
// a cgroup, so if one of them here has access to every GPU, the new task has too.
func (r *Reconciler) decideGPUIsolation(assignment *model.Assignment) bool {
	if !r.gpus.canDenyDevices || !r.gpus.Managed() {
		return false
	}
	seesAllGPUs := !r.gpus.canIsolate(runGPUs(assignment.Placement))
	for id, other := range r.tasks {
		seesAllGPUs = seesAllGPUs || other.seesAllGPUs && id.Run == assignment.ID.Run
	}
	r.tasks[assignment.ID].seesAllGPUs = seesAllGPUs
	return !seesAllGPUs
}
