// Package whatif shows what a policy would make of a workload, taken from a
// trace or a recording.
//
// It is an event loop around the real state and the real scheduler. Only the
// workers are modelled: they know how long each job takes, and the scheduler
// learns that as it does in a live cluster, from their reports.
package whatif

import (
	"fmt"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

// workload is all that comes from outside a cluster.
type workload interface {
	// next returns the time of the next event, or Never.
	next() model.Time
	// happen gives that event to the simulation.
	happen(s *simulation)
	// ending says how a run that has just started would end if left alone.
	ending(run *model.Run, now model.Time) *ending
}

// Progress is told, now and then, how many jobs have started.
type Progress func(started int)

const progressEvery = 1024 // instants

type simulation struct {
	*state.State
	workload workload
	watch    *watch
	now      model.Time

	processes map[model.Ref]*process
	exits     exits
	unheard   []*process // they have ended on hosts that are out of contact
}

// newSimulation takes over a state, which it changes in place.
func newSimulation(start *state.State, load workload) *simulation {
	s := &simulation{State: start, workload: load, now: start.Now, processes: map[model.Ref]*process{}}
	s.watch = newWatch(start, s.obey)
	return s
}

// run goes on until nothing more can happen. Jobs that still wait then never start.
func (s *simulation) run(progress Progress) (*Outcome, error) {
	for instants := 1; s.now != model.Never; instants++ {
		if err := s.settle(); err != nil {
			return nil, err
		}
		if progress != nil && instants%progressEvery == 0 {
			progress(len(s.watch.outcome.Jobs))
		}
		next := min(s.workload.next(), s.exits.next())
		if s.watch.waiting > 0 {
			next = min(next, s.NextDue())
		}
		s.now = max(s.now, next)
	}
	if len(s.exits) > 0 {
		return nil, fmt.Errorf("the jobs would run beyond the year %d, where xce's clock ends; simulate fewer, or on more slots", model.Never.Wall().Year())
	}
	return s.watch.finish("could never start"), nil
}

// settle plays out one instant: ends, then what comes from outside, then passes
// until one decides nothing.
func (s *simulation) settle() error {
	s.reportExits()
	for s.workload.next() <= s.now {
		s.workload.happen(s)
	}
	if s.Now < s.now {
		s.apply(&state.Tick{})
	}
	for {
		s.reportExits()
		plan := sched.Pass(s.State)
		if plan.Empty() {
			return nil
		}
		if _, changes := s.apply(plan); len(changes.Jobs) == 0 {
			return fmt.Errorf("the state refused all that the scheduler decided at %s; this is a bug in xce", s.now.Wall())
		}
	}
}

func (s *simulation) apply(command state.Command) (state.Result, state.Changes) {
	commands := []state.Command{command}
	results, changes := s.Apply(s.Index+1, s.now, commands)
	s.watch.see(commands, changes)
	return results[0], changes
}

// intervene applies a command that may concern workers. Those in contact answer at once.
func (s *simulation) intervene(command state.Command) {
	_, changes := s.apply(command)
	for _, name := range changes.Workers {
		if host := s.Host(name); host != nil && host.Reported && host.Doubt != 0 {
			s.apply(s.reportOf(host.Worker))
		}
	}
	for _, p := range s.unheard {
		if p.run.Ended == 0 {
			s.obey(p.run)
		}
	}
	s.unheard = nil
}
