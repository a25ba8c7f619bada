package state

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// takeIDs gives out consecutive job ids, and returns the first.
func (s *State) takeIDs(count model.JobID) model.JobID {
	first := model.FreeIDs(s.LastJob, count)
	if first > s.LastJob+1 { // it goes in front, since the last gap is that of the latest restore
		s.IDGaps = slices.Concat([]IDGap{{After: s.LastJob, Through: first - 1}}, s.IDGaps)
	}
	s.LastJob = first + count - 1
	return first
}

// takesElementIDs reports whether a new job reserves an id for each element.
func (s *State) takesElementIDs(spec *model.Spec) bool {
	return spec.Array != nil && spec.Frontend.Dialect() == model.Slurm && s.Format() >= model.Format2
}

// Resolve returns a target that is an element's own id as that element of its array,
// even if the array has expired. It returns any other target as it is.
func (s *State) Resolve(target model.Target) model.Target {
	if target.Indexes == nil {
		if array := s.arrayReserving(target.Job); array != nil {
			return array.Resolve(target)
		}
	}
	return target
}

// arrayReserving returns the array that gave one of its elements an id other than its own, or nil.
// Of an expired array it has only the id and the indexes.
func (s *State) arrayReserving(id model.JobID) *model.Job {
	// No job has an id within an array's range, so the array is the nearest below.
	for _, job := range [...]*model.Job{floor(&s.unfinished, id), floor(&s.finished, id), floor(&s.tombstones, id).job()} {
		if job != nil && job.ID < id && id <= job.LastID() {
			return job
		}
	}
	return nil
}

// floor returns the row with the highest id up to the given one, or nil.
func floor[V any](t *cow.Table[model.JobID, *V], id model.JobID) (found *V) {
	cow.Walk(t, id, true, func(_ model.JobID, row *V) bool {
		found = row
		return false
	})
	return found
}

// resolveTargets returns a command with its targets resolved. It does not change the one that it is given.
func (s *State) resolveTargets(command Command) Command {
	switch c := command.(type) {
	case *Control:
		control := *c
		control.Targets = make([]model.Target, len(c.Targets))
		for i, target := range c.Targets {
			control.Targets[i] = s.Resolve(target)
		}
		return &control
	case *Modify:
		modify := *c
		modify.Target = s.Resolve(c.Target)
		return &modify
	case *StartStep:
		start := *c
		start.Target = s.Resolve(c.Target)
		return &start
	case *KillStep:
		kill := *c
		kill.Target = s.Resolve(c.Target)
		return &kill
	}
	return command
}

// resolveDependencies returns a spec whose dependencies name no element by its own id.
// Slurm's aftercorr becomes ok: where one of the two jobs is no array.
func (s *State) resolveDependencies(spec model.Spec) model.Spec {
	spec.After = slices.Clone(spec.After)
	for i, dep := range spec.After {
		dep.On = s.Resolve(dep.On)
		if dep.When == model.AfterEach && followsAftercorr(&spec) {
			if parent, known := s.arrayOf(dep.On.Job); spec.Array == nil || known && parent == nil {
				dep.When = model.AfterOK
			}
		}
		spec.After[i] = dep
	}
	return spec
}
