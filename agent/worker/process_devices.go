package worker

import (
	"strings"

	"xce/fsm/model"
)

// deviceVariables lists the devices that a task was given. For a kind that it
// did not ask for the list is empty, so that it stays off other jobs' devices.
func (c *Core) deviceVariables(placement *model.Placement, fenced bool) (variables []string) {
	for _, offered := range c.self.Offer.Devices {
		if offered.Resource != model.GPU {
			name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(offered.Resource))
			variables = append(variables, "XCE_"+name+"_DEVICES="+strings.Join(placement.Share.DevicesOf(offered.Resource), ","))
		}
	}
	if ids := placement.Share.GPUs(); c.gpus.Managed() || len(ids) > 0 {
		variables = append(variables, "XCE_GPU_DEVICES="+strings.Join(ids, ","))
		variables = append(variables, c.gpus.Variables(ids, runGPUs(placement), fenced)...)
	}
	return variables
}

// runGPUs are all that a task's run holds on this host.
func runGPUs(placement *model.Placement) []string {
	share := placement.Share
	if placement.RunDevices != nil {
		share.Devices = placement.RunDevices
	}
	return share.GPUs()
}

// fences decides whether a new task is kept from the GPUs of others. The fence is its run's,
// so it goes by any task that the run already has here.
func (c *Core) fences(assignment *model.Assignment) bool {
	if !c.gpus.hostFences || !c.gpus.Managed() {
		return false
	}
	unfenced := !c.gpus.canFence(runGPUs(assignment.Placement))
	for id, other := range c.tasks {
		unfenced = unfenced || other.unfenced && id.Run == assignment.ID.Run
	}
	c.tasks[assignment.ID].unfenced = unfenced
	return !unfenced
}
