package core

import (
	"slices"
	"testing"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func count[E Effect](s *script) (n int) {
	for _, effect := range s.effects {
		if _, is := effect.(E); is {
			n++
		}
	}
	return n
}

func TestAHungDiskCostsOneRecordForEachTask(t *testing.T) {
	s := newScript(t, Recovered{})
	s.do(start(protocol.Process{ID: idOf(10)}))
	s.effects = nil
	for i := range model.JobID(1000) {
		id := idOf(i%9 + 1)
		s.do(start(protocol.Process{ID: id}), steer(id, model.Control{Kill: true}), CommandsReceived{&protocol.Commands{Forget: []model.TaskID{id}}})
	}
	s.do(start(protocol.Process{ID: idOf(11)}))
	if count[WriteSpool](s) > 0 || len(s.spool.pending) > 10 || len(s.launches()) > 0 {
		t.Fatalf("%d records wait", len(s.spool.pending))
	}
	for _, id := range []model.TaskID{idOf(10), idOf(11)} { // each starts after the batch that records it
		s.do(SpoolWritten{})
		if launches := s.launches(); len(launches) != 1 || launches[0].ID != id {
			t.Fatalf("it launched %+v, not %s", launches, id)
		}
	}
}

func TestASupervisorExitsOnlyWhenTheSpoolHasItsTasksEnds(t *testing.T) {
	s := newScript(t, Recovered{})
	expect := func(want bool, when string) {
		if t.Helper(); s.MayExit() != want {
			t.Fatalf("%s, MayExit is %v", when, !want)
		}
	}
	expect(false, "before the first agent")
	s.pass(firstAgentTimeout)
	s.do(written{})
	expect(true, "with no agent in time")
	s.do(AgentConnected{})
	expect(false, "with an agent")
	id := s.run(protocol.Process{ID: idOf(1)})
	s.do(AgentGone{})
	expect(false, "with a task")
	s.do(Exited{ID: id}, Collected{ID: id})
	expect(false, "while its end is written")
	s.do(SpoolWritten{"no space"})
	expect(false, "after that has failed")
	s.pass(diskTestEvery)
	s.do(written{})
	expect(true, "after a later write")
}

func TestASlowAgentGetsOnlyTheLatestStatus(t *testing.T) {
	s, id := newScript(t, Recovered{}), idOf(1)
	s.do(AgentConnected{}, start(protocol.Process{ID: id}), written{}, Started{id}, Exited{ID: id}, Collected{ID: id})
	if update := s.TakeUpdate(); count[UpdateReady](s) != 1 || !slices.Equal(update.Tasks, s.Statuses()) {
		t.Errorf("it is sent %+v, after %+v", update, s.effects)
	}
}

func TestSamplesAreTakenEverLessOftenAndOnlyWhileTasksRun(t *testing.T) {
	s := newScript(t, Recovered{})
	s.do(AgentConnected{Format: model.Format2})
	s.run(protocol.Process{ID: idOf(1)})
	watch := func(d time.Duration, live bool) (taken, sent int) {
		for end := s.now + d; s.now < end; s.effects = nil {
			if s.pass(10 * time.Millisecond); count[Sample](s) > 0 {
				taken++
				s.do(Sampled{Samples: make([]model.Sample, 1), Live: live})
				sent += len(s.TakeUpdate().Samples)
			}
			s.do(written{})
		}
		return taken, sent
	}
	for _, c := range []struct {
		span        time.Duration
		live        bool
		taken, sent int
	}{{1200 * time.Millisecond, true, 12, 1}, {time.Minute, true, 67, 9}, {time.Minute, false, 1, 0}} {
		if taken, sent := watch(c.span, c.live); taken != c.taken || sent != c.sent {
			t.Errorf("%+v: %d were taken, and %d sent", c, taken, sent)
		}
	}
}
