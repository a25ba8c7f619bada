package describe

import (
	"encoding/json"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

func newestCluster(t *testing.T) cluster {
	c := newCluster(t)
	c.do(&state.Enroll{Node: model.Node{Name: "c1", Role: model.RoleController, Format: model.NewestFormat}})
	return c
}

func wantNoSecret(t *testing.T, values ...any) {
	t.Helper()
	if text := string(must(json.Marshal(values))); strings.Contains(text, "secret") {
		t.Errorf("a stranger is shown %s", text)
	}
}

func TestStuckJob(t *testing.T) {
	for _, id := range []string{"1", "1_1"} {
		c := newestCluster(t)
		c.submit(map[string]string{"1_1": "1"}[id])
		c.schedule()
		public := func() {
			stranger := JobsOf(c.State, c.Now, &model.Caller{UID: 4242})
			for _, target := range []model.Target{{Job: 1}, must(ParseID(id))} {
				wantNoSecret(t, must(stranger.Show(target)), must(stranger.Why(target)))
			}
			wantJSON(t, must(stranger.Show(must(ParseID(id)))), `"stuck":"on w1"`)
		}
		stuck := model.Status{ID: model.TaskID{Run: c.Run(model.Ref{Job: 1}).ID}, Phase: model.Starting, Detail: "opening /secret"}
		c.do(&state.Report{Worker: "w1", Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{stuck}})
		wantJSON(t, c.show("1"), `"stuck":"on w1: opening /secret"`, "is stuck on w1: opening /secret")
		wantJSON(t, c.why("1"), "is stuck on w1: opening /secret")
		public()

		c.end(id, model.Status{Outcome: model.TimedOut, Code: model.NoCode, Detail: "it reached its limit"})
		wantJSON(t, c.show("1"), `"reason":"timeout"`, "it was stuck on w1: opening /secret")
		public()
	}
}

func TestLostJobShowsItsLateExitCode(t *testing.T) {
	c := newestCluster(t)
	c.submit("")
	c.schedule()
	exit := model.Status{ID: model.TaskID{Run: c.Run(model.Ref{Job: 1}).ID}, Phase: model.Ended, Outcome: model.Exited}
	c.do(&state.DeclareLost{Worker: "w1", Epoch: c.Host("w1").Epoch, LastSentIndex: c.Index})
	c.do(&state.Report{Worker: "w1", Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{exit}})
	wantJSON(t, c.show("1"), `"state":"EXIT","reason":"host-lost"`, `"exit_code":0`, "has since returned, and reported exit code 0")
}

func TestWhyAHostFailsLaunchesIsForTheOwnerAndAdmins(t *testing.T) {
	c := newestCluster(t)
	c.submit("")
	c.schedule()
	c.end("1", model.Status{Outcome: model.JobFault, Code: 127, Detail: "cannot enter /secret"})
	wantJSON(t, c.why("1"), "it failed to launch on w1: cannot enter /secret")
	stranger := &model.Caller{UID: 4242}
	jobs := JobsOf(c.State, c.Now, stranger)
	wantNoSecret(t, must(jobs.Why(model.Target{Job: 1})), must(jobs.Show(model.Target{Job: 1})))
	c.schedule()
	c.exit("1", 0)
	for _, viewer := range []*model.Caller{&ann, {Admin: true}} {
		wantJSON(t, must(Worker(c.State, "w1", viewer)), `"state":"OK"`, "jobs of ann that start elsewhere: cannot enter /secret")
	}
	wantNoSecret(t, must(Worker(c.State, "w1", stranger)), Workers(c.State))
}

func TestWorkerSaysWhatIsTooOld(t *testing.T) {
	c := newestCluster(t)
	wantJSON(t, must(Worker(c.State, "w1", nil)), "its agent is too old")
	node := *c.Node("w1")
	node.Format = model.NewestFormat
	c.do(&state.Enroll{Node: node})
	wantJSON(t, must(Worker(c.State, "w1", nil)), "its supervisor is too old")
}

func TestJobShowsItsUlimits(t *testing.T) {
	c := newestCluster(t)
	c.submit("", func(spec *model.Spec) {
		spec.Launch.Ulimits = model.UlimitsText([]model.Ulimit{{Name: "core"}, {Name: "stack", Soft: model.Unlimited, Named: true}})
	})
	wantJSON(t, c.show("1"), `"ulimits":{"stack":-1}`, `"inherited_ulimits":{"core":0}`)
}
