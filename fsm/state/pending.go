package state

import (
	"iter"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// A limit's "pending" bounds the elements that wait. It is checked as users add to them, and
// nothing is refused that must wait again by itself, as after a preemption or for a retry.

// pendingInstances yields the instances that count a request's waiting elements, with their bounds.
func (l *Ledger) pendingInstances(request *model.Request) iter.Seq2[Instance, int64] {
	return func(yield func(Instance, int64) bool) {
		for index := range l.Policy.Limits {
			if most, bounded := l.Policy.Limits[index].MaxPending(); bounded {
				if instance, counts := l.instanceFor(index, request, ""); counts && !yield(instance, most) {
					return
				}
			}
		}
	}
}

// countPending keeps the counts in step with a job.
func (l *Ledger) countPending(old, job *model.Job) {
	if len(l.Policy.Limits) > 0 {
		l.addPending(old, -1)
		l.addPending(job, +1)
	}
}

func (l *Ledger) addPending(job *model.Job, sign int64) {
	if job == nil {
		return
	}
	for instance := range l.pendingInstances(job.Request) {
		cow.Update(&l.pending, instance, func(count int64) (int64, bool) {
			count += sign * int64(job.Waiting.Count())
			return count, count != 0
		})
	}
}

func boundsPending(limit model.Limit) bool {
	_, bounded := limit.MaxPending()
	return bounded
}

// samePendingInstances reports whether two policies' limits count waiting elements alike.
func samePendingInstances(a, b *model.Policy) bool {
	return slices.EqualFunc(a.Limits, b.Limits, func(x, y model.Limit) bool {
		return boundsPending(x) == boundsPending(y) && x.Per == y.Per && slices.Equal(x.Match.Users, y.Match.Users) &&
			slices.Equal(x.Match.Queues, y.Match.Queues) && slices.Equal(x.Match.Projects, y.Match.Projects)
	})
}

// Pending yields the instances of a limit in which elements wait, with how many do.
func (l *Ledger) Pending(limit int) iter.Seq2[Instance, int64] {
	return func(yield func(Instance, int64) bool) {
		for instance, count := range l.pending.From(Instance{Limit: limit}) {
			if instance.Limit != limit || !yield(instance, count) {
				return
			}
		}
	}
}

// admitPending refuses so many more waiting elements if a limit has no room for them.
// If they already wait under another request, the instances that count them there are not asked.
func (s *State) admitPending(request, from *model.Request, more int64) *model.Error {
	if s.Format() < model.Format2 || more == 0 {
		return nil
	}
	for instance, most := range s.pendingInstances(request) {
		if from != nil {
			if before, counted := s.instanceFor(instance.Limit, from, ""); counted && before == instance {
				continue
			}
		}
		switch name, waiting := s.Policy.Limits[instance.Limit].Name, s.pending.Get(instance); {
		case more > most:
			return refusal(model.Conflict, "limit %s allows %d pending jobs or array elements, and this would add %d; see xce limit show %[1]s", name, most, more)
		case waiting+more > most:
			return refusal(model.Conflict, "limit %s allows %d pending jobs or array elements, has %d, and this would add %d; try again once some have started",
				name, most, waiting, more)
		}
	}
	return nil
}
