package state

import (
	"iter"
	"slices"

	"xce/fsm/model"
)

// TakenGPUs returns the run's GPUs that other steps hold, and that a new step therefore cannot use. A step holds its
// GPUs on a host for as long as it has a task there.
func (s *State) TakenGPUs(run *model.Run, layout *model.Layout) model.GPUSets {
	if layout.Held() == 0 || !layout.WantsGPUs() || run.StepSlots == nil {
		return nil
	}
	taken := make(model.GPUSets, len(run.Allocation.Shares))
	for i, host := range run.Allocation.Hosts() {
		for step := range s.stepsHoldingSlots(host, run) {
			taken[i] = append(taken[i], step.GPUs.On(int32(i))...)
		}
		slices.Sort(taken[i])
	}
	return taken
}

// BusySlots returns, for each of a run's shares, the slots that a new step cannot use; nil for none.
func (s *State) BusySlots(run *model.Run) []int64 {
	busy := slices.Clone(run.StepSlots)
	for i := range busy {
		share := &run.Allocation.Shares[i]
		if busy[i] == 0 {
			continue
		}
		for step := range s.stepsHoldingSlots(share.Host, run) {
			if step.Options.Whole {
				busy[i] = share.Amounts.Get(model.Slots)
			}
			break // a Whole step is alone on its host, so checking the first step is enough
		}
	}
	return busy
}

// stepsHoldingSlots yields those of a run's steps that hold slots on a host.
func (s *State) stepsHoldingSlots(host string, run *model.Run) iter.Seq[*model.Step] {
	return func(yield func(*model.Step) bool) {
		var last uint32 // step 0 holds none
		for key := range s.tasks.From(taskKey{host, model.TaskID{Run: run.ID, Step: 1}}) {
			if key.host != host || key.id.Run != run.ID {
				return
			}
			if key.id.Step == last {
				continue
			}
			last = key.id.Step
			if step := s.Step(run.ID.Ref, last); step.Options.Held > 0 && !yield(step) {
				return
			}
		}
	}
}
