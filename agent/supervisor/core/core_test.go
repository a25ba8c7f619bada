package core

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// script drives a core whose effects get only the answers that a test gives.
type script struct {
	*testing.T
	*Core
	now     time.Duration
	timers  map[model.TaskID]time.Duration
	effects []Effect // since the last expect
}

func newScript(t *testing.T, recovered Recovered) *script {
	s := &script{T: t, Core: New(), now: time.Hour, timers: map[model.TaskID]time.Duration{}}
	s.do(recovered, written{})
	return s
}

// written answers the write in progress, and the next if records were waiting for that.
type written struct{ SpoolWritten }

func (s *script) do(events ...Event) {
	for _, event := range events {
		if all, is := event.(written); is {
			for s.spool.writing {
				s.do(all.SpoolWritten)
			}
			continue
		}
		for _, effect := range s.Step(s.now, event) {
			switch e := effect.(type) {
			case SetTimer:
				s.timers[e.ID] = e.At
			case SetLeaseAlarm:
				s.timers[leaseAlarm] = e.At
			default:
				s.effects = append(s.effects, effect)
			}
		}
	}
}

var leaseAlarm = model.TaskID{Rank: 1}

// pass lets time go by, in which only the timers that were set wake the core.
func (s *script) pass(d time.Duration) {
	for end := s.now + d; s.now < end; {
		s.now += 10 * time.Millisecond
		for id, at := range s.timers {
			if at == 0 || at > s.now {
				continue
			}
			if delete(s.timers, id); id == leaseAlarm {
				s.do(LeaseAlarm{})
			} else {
				s.do(Timer{id})
			}
		}
	}
}

func (s *script) has(want Effect) bool {
	return slices.ContainsFunc(s.effects, func(e Effect) bool { return reflect.DeepEqual(e, want) })
}

func (s *script) expect(want ...Effect) {
	s.Helper()
	for _, effect := range want {
		if !s.has(effect) {
			s.Fatalf("%T%+[1]v is not among %+v", effect, s.effects)
		}
	}
	s.effects = nil
}

func (s *script) expectEnd(id model.TaskID, outcome model.Outcome, detail string) {
	s.Helper()
	if status := s.tasks[id].status; status.Phase != model.Ended || status.Outcome != outcome || !strings.Contains(status.Detail, detail) {
		s.Fatalf("got %+v, want outcome %d and %q", status, outcome, detail)
	}
}

// launches takes the launches that have been asked for.
func (s *script) launches() (launches []Launch) {
	for _, effect := range s.effects {
		if launch, is := effect.(Launch); is {
			launches = append(launches, launch)
		}
	}
	s.effects = nil
	return launches
}

func idOf(job model.JobID) model.TaskID {
	return model.TaskID{Run: model.RunID{Ref: model.Ref{Job: job}, Serial: 1}}
}

func start(p protocol.Process) CommandsReceived {
	return CommandsReceived{&protocol.Commands{Start: []protocol.Process{p}}}
}

func steer(id model.TaskID, control model.Control) CommandsReceived {
	return CommandsReceived{&protocol.Commands{Control: []protocol.ControlUpdate{{ID: id, Control: control}}}}
}

func (s *script) run(p protocol.Process) model.TaskID {
	s.do(start(p), written{}, Started{p.ID})
	s.effects = nil
	return p.ID
}

func TestAHungSpoolHoldsUpOnlyStarts(t *testing.T) {
	s := newScript(t, Recovered{})
	s.do(CommandsReceived{&protocol.Commands{Lease: s.now + 3*time.Second}})
	leased, limited := s.run(protocol.Process{ID: idOf(1), Leased: true}), s.run(protocol.Process{ID: idOf(2), Control: model.Control{Limit: 2 * time.Second}})
	killed := s.run(protocol.Process{ID: idOf(3)})

	s.do(start(protocol.Process{ID: idOf(4)}), steer(killed, model.Control{Kill: true}))
	s.expect(Kill{killed})
	s.pass(2 * time.Second)
	s.expect(Kill{limited}, StatusChanged{model.Status{ID: idOf(4), Phase: model.Starting, Detail: "writing the spool in the host's data directory"}})
	s.pass(time.Second)
	s.expect(Kill{leased})
	s.do(Exited{leased, 137}, Collected{ID: leased})
	s.expectEnd(leased, model.Lost, "lease ran out")

	s.pass(DiskTimeout - 3*time.Second)
	s.expectEnd(idOf(4), model.HostFault, "hangs")
	s.do(written{})
	if launches := s.launches(); len(launches) > 0 || s.Fault() == "" {
		t.Fatalf("the fault is %q, and a late mark led to %+v", s.Fault(), launches)
	}
}

func TestAnIdleHostFindsItsHungDiskAndItsRecovery(t *testing.T) {
	s := newScript(t, Recovered{})
	s.pass(diskTestEvery + DiskTimeout)
	s.expect(FaultChanged{})
	s.pass(launchTestEvery)
	test := s.selfTest.task.id
	s.do(written{}, Started{test})
	if launches := s.launches(); len(launches) != 1 || launches[0].Purpose != ForSelfTest || s.Fault() == "" {
		t.Fatalf("the fault is %q, after %+v", s.Fault(), launches)
	}
	s.do(Exited{ID: test}, Collected{ID: test})
	if s.expect(FaultChanged{}); s.Fault() != "" || !s.Empty() || len(s.Statuses()) > 0 {
		t.Errorf("the fault is %q, and the tasks are %+v", s.Fault(), s.tasks)
	}
}

func TestTheTimeLimitCountsALaunchOnlyIfItIsStuck(t *testing.T) {
	s := newScript(t, Recovered{})
	slow, stuck, late := idOf(1), idOf(2), idOf(3)
	for id, limit := range map[model.TaskID]time.Duration{slow: time.Second / 10, stuck: 2 * time.Second, late: 5 * time.Second} {
		s.do(start(protocol.Process{ID: id, Control: model.Control{Limit: limit}}), written{})
	}
	s.pass(time.Second)
	s.do(Started{slow}, Stuck{ID: stuck, On: "there"}, Stuck{ID: late, On: "there"})
	if s.has(Kill{slow}) {
		t.Fatal("a sound launch has used up the limit")
	}
	s.pass(time.Second)
	s.expect(Kill{slow}, CancelLaunch{stuck})
	s.do(LaunchCancelled{stuck}, Started{late})
	s.expectEnd(stuck, model.TimedOut, "time limit")
	s.pass(3 * time.Second)
	s.expect(Kill{late})
}

func TestAKillThatComesTooLateForTheLaunchReachesTheProcess(t *testing.T) {
	s, id := newScript(t, Recovered{}), idOf(1)
	s.do(start(protocol.Process{ID: id}), written{}, steer(id, model.Control{Kill: true, Grace: time.Second}))
	s.expect(CancelLaunch{id})
	s.do(Started{id})
	s.expect(Terminate{id})
	s.pass(time.Second)
	s.expect(Kill{id})
	if s.pass(unkillableAfter); !strings.Contains(s.Statuses()[0].Detail, "SIGKILL does not end it") {
		t.Errorf("it shows as %+v", s.Statuses())
	}
}

func TestASuspensionDoesNotCountAgainstTheLimit(t *testing.T) {
	s := newScript(t, Recovered{})
	id := s.run(protocol.Process{ID: idOf(1), Control: model.Control{Limit: 2 * time.Second}})
	s.pass(time.Second)
	s.do(steer(id, model.Control{Limit: 2 * time.Second, Suspend: true}))
	s.pass(5 * time.Second)
	s.do(steer(id, model.Control{Limit: 2 * time.Second}))
	if s.pass(time.Second - 10*time.Millisecond); s.has(Kill{id}) {
		t.Fatal("it was killed early")
	}
	s.pass(10 * time.Millisecond)
	s.expect(Freeze{id, true}, Freeze{id, false}, Kill{id})
}

func TestATaskThatLostAProcessForMemoryHasNotSucceeded(t *testing.T) {
	s := newScript(t, Recovered{})
	id := s.run(protocol.Process{ID: idOf(1)})
	s.do(Exited{id, 0}, Collected{ID: id, OverMemory: "at the limit"})
	s.expectEnd(id, model.OverMemory, "at the limit")
}

func hooked(job model.JobID) protocol.Process {
	id := idOf(job)
	id.Step = model.HookStep
	return protocol.Process{ID: id, Hooks: &protocol.Hooks{
		Prolog: protocol.Hook{Path: "/prolog", Timeout: time.Second}, Epilog: protocol.Hook{Path: "/epilog", Timeout: time.Second},
	}}
}

func TestAHookThatCannotBeKilledFailsAllTheSame(t *testing.T) {
	s, p := newScript(t, Recovered{}), hooked(1)
	s.do(start(p), written{})
	s.do(Started{s.launches()[0].ID})
	s.pass(time.Second + HookOverrun)
	epilog := s.launches()[0]
	s.do(Started{epilog.ID}, Exited{ID: epilog.ID}, Collected{ID: epilog.ID})
	if s.expectEnd(p.ID, model.HostFault, "prolog reached its time limit"); epilog.Args[0] != "/epilog" || s.Fault() != "" || s.live > 0 {
		t.Errorf("after %q, the fault is %q", epilog.Args, s.Fault())
	}
}

func TestAFullSpoolIsNoFaultOfTheHooks(t *testing.T) {
	s, p := newScript(t, Recovered{}), hooked(1)
	s.do(start(p), written{SpoolWritten{"no space"}})
	if s.expectEnd(p.ID, model.CanceledBeforeStart, "no space"); s.Fault() != "no space" {
		t.Errorf("the fault is %q", s.Fault())
	}
}

func TestTheNextSupervisorRunsTheEpilogsThatAreOwed(t *testing.T) {
	cut, passed := hooked(1), hooked(2)
	s := newScript(t, Recovered{[]Record{
		{model.Status{ID: cut.ID, Phase: model.Starting}, cut.Hooks}, {model.Status{ID: idOf(2), Phase: model.Starting}, nil},
		{model.Status{ID: passed.ID, Phase: model.Running}, passed.Hooks},
	}})
	s.expectEnd(idOf(2), model.Lost, "supervisor died")
	first := s.launches()
	s.do(steer(passed.ID, model.Control{Kill: true}))
	if second := s.launches(); len(first) != 1 || len(second) != 1 || first[0].Args[0] != "/epilog" || second[0].Args[0] != "/epilog" {
		t.Errorf("it launched %+v, and then %+v", first, second)
	}
}

func TestSIGKILLEndsAStuckLaunch(t *testing.T) {
	s, id := newScript(t, Recovered{}), idOf(1)
	s.do(start(protocol.Process{ID: id}), written{}, Stuck{ID: id, On: "there"}, steer(id, model.Control{Signals: []int32{sigKill}}))
	s.expect(CancelLaunch{id})
	s.do(LaunchCancelled{id})
	s.expectEnd(id, model.Exited, "SIGKILL")
}

func TestASuspensionPostponesThePullOfAnImage(t *testing.T) {
	s, id := newScript(t, Recovered{}), idOf(1)
	s.do(start(protocol.Process{ID: id, Container: &model.Container{Image: "docker://big"}}), written{}, Stuck{ID: id, On: "pulling"})
	s.do(steer(id, model.Control{Suspend: true}))
	s.expect(CancelLaunch{id})
	if s.do(LaunchCancelled{id}); len(s.launches()) != 0 || s.Statuses()[0].Phase != model.Starting {
		t.Fatalf("while suspended it shows as %+v, after %+v", s.Statuses(), s.launches())
	}
	if s.do(steer(id, model.Control{})); len(s.launches()) != 1 {
		t.Fatalf("once resumed, its launches are %+v", s.launches())
	}
	s.do(Stuck{ID: id, On: "pulling"}, steer(id, model.Control{Suspend: true}), steer(id, model.Control{Kill: true}), LaunchCancelled{id})
	s.expectEnd(id, model.CanceledBeforeStart, "killed")
}
