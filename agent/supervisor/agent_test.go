package supervisor

import (
	"testing"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

func TestAnAgentMayLeaveJustAsTheLeaseRunsOut(t *testing.T) {
	s := &supervisor{core: core.New(), idle: newNotifier(), agent: &agent{updateReady: newNotifier()}}
	leased := Process{ID: model.TaskID{Run: model.RunID{Ref: model.Ref{Job: 1}}}, Leased: true}
	for _, event := range []core.Event{core.Recovered{}, core.AgentConnected{}, core.CommandsReceived{Commands: &Commands{Lease: 2, Start: []Process{leased}}}} {
		s.core.Step(1, event) // long ago, and the lease's alarm has yet to be handled
	}
	s.core.TakeUpdate()
	s.dropAgent(s.agent)
	if statuses := s.core.Statuses(); len(statuses) != 1 || statuses[0].Phase != model.Ended || len(s.idle) == 0 {
		t.Errorf("its tasks are %+v, and %d checks for an exit are due", statuses, len(s.idle))
	}
}
