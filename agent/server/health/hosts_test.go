package health

import (
	"testing"

	"xce/agent/server/expect"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestEveryDrainButAnAdminsIsAFault(t *testing.T) {
	const hookFailed = state.HookFailed + "prolog exited with 3"
	lostGPU := model.Offer{LostGPUs: []string{"1", "2"}}
	for _, c := range []struct {
		worker model.Worker
		want   []string
	}{
		{model.Worker{}, nil},
		{model.Worker{Draining: true, DrainReason: "new memory"}, nil},
		{model.Worker{Draining: true, Absent: true}, nil},
		{model.Worker{Draining: true, DrainReason: hookFailed, DrainedFor: model.DrainedByAdmin}, nil},
		{model.Worker{Draining: true, DrainedByHealth: true, Offer: model.Offer{Fault: "no answer", SupervisorSilent: true}}, nil},
		{model.Worker{Draining: true, Offer: model.Offer{HealthError: "no scratch", LostGPUs: []string{"1"}}}, nil},
		{model.Worker{Draining: true, DrainReason: hookFailed}, []string{"hook w1: a prolog or epilog failed: prolog exited with 3"}},
		{model.Worker{Draining: true, DrainReason: hookFailed, Absent: true}, []string{"contact w1: it is UNAVAIL"}},
		{model.Worker{Draining: true, DrainedByHealth: true, Offer: model.Offer{HealthError: "no scratch"}}, []string{"hook w1: its health check fails: no scratch"}},
		{model.Worker{Draining: true, DrainedByHealth: true, Offer: model.Offer{Fault: "the disk hangs"}}, []string{"launch w1: it cannot launch jobs: the disk hangs"}},
		{model.Worker{Draining: true, DrainReason: state.CannotLaunch + "no room"}, []string{"launch w1: it could not launch a job: no room"}},
		{model.Worker{Failures: []model.UserFailures{{User: "ann", Job: 7}, {User: "bob"}}}, []string{"launch w1: it failed to launch job 7 of ann"}},
		{model.Worker{Offer: lostGPU}, []string{"gpu w1: it has GPUs that are lost, or whose driver hangs: 1, 2"}},
	} {
		c.worker.Name = "w1"
		expect.Findings(t, hostFindings(&state.Host{Worker: &c.worker}), c.want...)
	}
}
