package core

import (
	"testing"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func TestAnOwnersStopCountsTowardTheLimit(t *testing.T) {
	s := newScript(t, Recovered{})
	running := model.Control{Limit: 3 * time.Second}
	byAdmin := model.Control{Limit: running.Limit, Suspend: true}
	byOwner := model.Control{Limit: running.Limit, Suspend: true, ClockRunsWhileStopped: true}
	owners, admins := s.run(protocol.Process{ID: idOf(1), Control: running}), s.run(protocol.Process{ID: idOf(2), Control: running})
	unstarted, late := idOf(3), idOf(4)
	s.do(steer(owners, byOwner), steer(admins, byAdmin), start(protocol.Process{ID: unstarted, Control: byOwner}), start(protocol.Process{ID: late, Control: byOwner}))
	s.pass(2 * time.Second)
	s.do(steer(late, running), written{}, Started{late})
	if s.pass(900 * time.Millisecond); s.has(Kill{owners}) || s.has(Kill{late}) {
		t.Fatal("a task was killed before its limit")
	}
	if s.pass(100 * time.Millisecond); s.has(Kill{admins}) {
		t.Fatal("an admin's stop was counted")
	}
	s.expect(Kill{owners}, Kill{late})
	s.expectEnd(unstarted, model.TimedOut, "time limit of 3s")
	s.do(Exited{owners, 137}, Collected{ID: owners})
	s.expectEnd(owners, model.TimedOut, "time limit of 3s")
}
