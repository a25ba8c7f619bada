package state

import (
	"slices"

	"xce/fsm/model"
)

// TakenGPUs returns those of a run's GPUs that a layout must keep off. A step
// holds its GPUs on a host for as long as it has a task there.
func (s *State) TakenGPUs(run *model.Run, layout *model.Layout) model.GPUSets {
	if layout.Held() == 0 || !layout.WantsGPUs() || run.Busy == nil {
		return nil
	}
	taken := make(model.GPUSets, len(run.Allocation.Shares))
	for i, host := range run.Allocation.Hosts() {
		var last uint32 // step 0 holds none
		for key := range s.tasks.from(taskKey{host, model.TaskID{Run: run.ID}}) {
			if key.host != host || key.id.Run != run.ID {
				break
			}
			if key.id.Step == last {
				continue
			}
			last = key.id.Step
			if step := s.Step(run.ID.Ref, last); step.Terms.Held > 0 {
				taken[i] = append(taken[i], step.GPUs.On(int32(i))...)
			}
		}
		slices.Sort(taken[i])
	}
	return taken
}
