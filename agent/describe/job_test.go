package describe

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestLifeOfAJob(t *testing.T) {
	c := newCluster(t)
	c.submit("", func(spec *model.Spec) { spec.Retries = 1 })
	c.control(model.ActionHold, "1")
	wantJSON(t, c.show("1"), `"state":"HOLD","reason":"held"`, `"exit_code":null,"attempt":0,"hosts":[]`, `"start_time":null`, `"time_limit":null`)
	c.control(model.ActionRelease, "1")
	c.schedule()
	wantJSON(t, must(JobsOf(c.State, c.Now.Add(time.Minute), nil).Show(model.Target{Job: 1})),
		`"state":"RUN","reason":""`, `"exit_code":null,"attempt":1,"hosts":["w1"]`, `"run_time":60`)
	wantJSON(t, c.why("1"), `"reason":""`, "running on w1 since 2030-01-01T00:00:00Z")
	c.control(model.ActionStop, "1")
	wantJSON(t, c.show("1"), `"state":"SUSP","reason":"stopped"`, "xce job resume 1")
	c.control(model.ActionResume, "1")
	c.exit("1", 3)
	wantJSON(t, c.show("1"), `"state":"PEND"`, `"exit_code":null,"attempt":1,"hosts":[]`, "requeued after attempt 1 (failed)")
	c.pass(time.Minute)
	c.schedule()
	c.exit("1", 4)
	wantJSON(t, c.show("1"), `"state":"EXIT","reason":"failed"`, `"exit_code":4,"attempt":2`, `"output":"/secret/xce-1.out"`)
	wantJSON(t, c.why("1"), "ended as EXIT at 2030-01-01T00:01:00Z: failed with exit code 4")
}

func TestJobThatIsKilledOnASilentHost(t *testing.T) {
	c := newCluster(t)
	c.submit("", func(spec *model.Spec) { spec.Request.Hosts, spec.Request.Tasks, spec.Spread = 2, 2, model.EachHost })
	c.schedule()
	c.do(&state.Absent{Worker: "w2", Epoch: c.Host("w2").Epoch, LastSentIndex: c.Index})
	c.control(model.ActionKill, "1")
	for task := range c.Fork().TasksOn("w1") {
		killed := model.Status{ID: task.ID, Phase: model.Ended, Outcome: model.Exited, Code: 143}
		c.do(&state.Report{Worker: "w1", Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{killed}})
	}
	wantJSON(t, c.show("1"), `"state":"RUN","reason":""`, `"exit_code":null`, "its tasks on w2 have not yet gone; out of contact: w2")
}

func TestJobThatWaitsForHooks(t *testing.T) {
	c := newCluster(t)
	for _, name := range []string{"w1", "w2"} {
		offer := c.Host(name).Offer
		offer.HasHooks = true
		c.do(&state.Report{Worker: name, Incarnation: 1, Sequence: c.Index, Offer: &offer})
	}
	c.submit("", func(spec *model.Spec) { spec.Request.Hosts, spec.Request.Tasks, spec.Spread = 2, 2, model.Once })
	c.schedule()
	tell := func(host string, step uint32, status model.Status) {
		for task := range c.Fork().TasksOn(host) {
			if status.ID = task.ID; task.ID.Step == step {
				c.do(&state.Report{Worker: host, Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{status}})
			}
		}
	}
	tell("w1", model.HookStep, model.Status{Phase: model.Running})
	wantJSON(t, c.why("1"), "waits for the site's prolog on w2")
	tell("w2", model.HookStep, model.Status{Phase: model.Running})
	tell("w1", 0, model.Status{Phase: model.Ended, Outcome: model.Exited})
	tell("w2", model.HookStep, model.Status{Phase: model.Ended, Outcome: model.Exited})
	wantJSON(t, c.why("1"), "(its command succeeded), and the site's hooks on w1 have not yet finished")
}

func TestLostJobHasNoExitCode(t *testing.T) {
	c := newCluster(t)
	c.submit("")
	c.schedule()
	c.do(&state.DeclareLost{Worker: "w1", Epoch: c.Host("w1").Epoch, LastSentIndex: c.Index})
	wantJSON(t, c.show("1"), `"state":"EXIT","reason":"host-lost"`, `"exit_code":null`)
}

func TestOnlyOwnersSeePrivateParts(t *testing.T) {
	c := newCluster(t)
	c.submit("", func(spec *model.Spec) { spec.Key, spec.Launch.Script = "secret", model.TextOf("secret") })
	c.submit("1-2")
	c.schedule()
	for _, id := range []string{"1", "2_1", "2_2"} {
		c.end(id, model.Status{Outcome: model.JobFault, Code: 127, Detail: "cannot enter /secret"})
	}
	c.control(model.ActionRequeue, "1")
	for _, viewer := range []*model.Caller{&ann, {Name: "root", Admin: true}, &bob, nil} {
		jobs := JobsOf(c.State, c.Now, viewer)
		for i, shown := range []any{
			must(jobs.Show(model.Target{Job: 1})), must(jobs.Show(model.Target{Job: 2})), must(jobs.Why(must(ParseID("2_1")))),
			must(jobs.List(api.ListRequest{})), must(jobs.List(api.ListRequest{All: true, Expand: true})),
		} {
			if text := string(must(json.Marshal(shown))); strings.Contains(text, "secret") != (viewer != nil && viewer != &bob) {
				t.Errorf("answer %d, to %+v: %s", i, viewer, text)
			}
		}
	}
}

func TestArrayAsAWhole(t *testing.T) {
	c := newCluster(t)
	c.submit("10-50:10%3")
	c.control(model.ActionHold, "1_10")
	c.schedule()
	wantJSON(t, c.show("1"), `"id":"1"`, `"state":"RUN"`, `"hosts":["w1","w2"]`, `"total":5,"pending":1,"held":1,"running":3`)
	wantJSON(t, c.why("1"), `"id":"1","reason":"array-throttle"`)
	wantJSON(t, c.why("1_10"), `"id":"1_10","reason":"held"`)
	c.exit("1_40", 9)
	c.exit("1_30", 7)
	c.exit("1_20", 0)
	c.control(model.ActionKill, "1_50")
	wantJSON(t, c.why("1"), `xce job release 1"`)
	wantJSON(t, c.show("1"), `"state":"HOLD"`, `"exit_code":null`, `"end_time":null`)
	wantJSON(t, c.show("1_[40-60]"), `"id":"1_[40-50:10]"`, `"state":"EXIT"`, `"exit_code":9`)
	c.control(model.ActionRelease, "1")
	c.schedule()
	c.exit("1_10", 0)
	wantJSON(t, c.show("1"), `"state":"EXIT","reason":"failed","detail":"3 of 5 failed, first 1_30","exit_code":7`)
}

// The counters that speak for an array must agree with its elements, one by one.
func TestCountsAgreeWithElements(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, 2)), newCluster(t)
	c.submit("0-11", func(spec *model.Spec) { spec.Retries = 1 })
	actions := []model.Action{model.ActionKill, model.ActionStop, model.ActionResume, model.ActionResume, model.ActionHold, model.ActionRelease, model.ActionRelease, model.ActionRequeue}
	for range 2000 {
		e := Locate(c.State, c.Job(1), random.Int32N(12))
		if id := e.Job.DisplayID(e.Elem); !e.Waits && !e.Ended() && random.IntN(2) == 0 {
			c.exit(id, random.Int32N(2))
		} else {
			c.Apply(c.Index+1, c.Now.Add(time.Second), []state.Command{
				&state.Control{Action: actions[random.IntN(len(actions))], Targets: must(ParseIDs([]string{id}))},
			})
		}
		c.schedule()
		for _, elems := range []model.Elements{c.Job(1).All(), model.Between(2, 9)} {
			n := map[model.State]int64{}
			for elem := range elems.All() {
				n[Locate(c.State, c.Job(1), elem).State]++
			}
			want := api.Counts{
				Total: int64(elems.Count()), Pending: n[model.Pend], Held: n[model.Hold], Running: n[model.Runs],
				Suspended: n[model.Susp], Done: n[model.Done], Failed: n[model.Exit],
			}
			if got := count(c.State, c.Job(1), elems); got != want {
				t.Fatalf("%v: got %+v, want %+v", elems, got, want)
			}
		}
	}
}

// list returns the ids on all pages, and how many pages there were.
func (c cluster) list(request api.ListRequest) (ids []string, pages int) {
	for pages == 0 || request.Cursor != "" {
		reply := must(c.jobs().List(request))
		for _, row := range reply.Jobs {
			ids = append(ids, row.ID)
		}
		request.Cursor, pages = reply.Cursor, pages+1
	}
	return ids, pages
}

func TestListFilters(t *testing.T) {
	c := newCluster(t)
	c.setPolicy(func(p *model.Policy) { p.Queues = []model.Queue{{Name: "normal", Default: true}, {Name: "old"}} })
	c.submit("", func(spec *model.Spec) { spec.Request.Queue = "old" })
	c.submit("1-4")
	c.submit("", func(spec *model.Spec) { spec.Name, spec.Request.User = "other", "bob" })
	c.control(model.ActionHold, "2_4", "3")
	c.schedule()
	c.exit("1", 0)
	c.exit("2_2", 1)
	c.setPolicy(func(p *model.Policy) { p.Queues = p.Queues[:1] })
	for _, test := range []struct {
		request api.ListRequest
		want    string
	}{
		{api.ListRequest{}, "2 3"},
		{api.ListRequest{All: true}, "1 2 3"},
		{api.ListRequest{Expand: true}, "2_1 2_3 2_4 3"},
		{api.ListRequest{States: []model.State{model.Hold, model.Exit}}, "3"},
		{api.ListRequest{States: []model.State{model.Hold, model.Exit}, Expand: true}, "2_2 2_4 3"},
		{api.ListRequest{User: "bob"}, "3"},
		{api.ListRequest{User: "ann", All: true}, "1 2"},
		{api.ListRequest{Name: "other"}, "3"},
		{api.ListRequest{Queue: "old", All: true}, "1"},
		{api.ListRequest{IDs: []string{"3", "2_[2-3]", "9", "2_3", "2_9", "1"}, All: true}, "1 2_2 2_3 3"},
		{api.ListRequest{IDs: []string{"2_1", "2", "2_3"}}, "2"},
	} {
		if ids, _ := c.list(test.request); strings.Join(ids, " ") != test.want {
			t.Errorf("%+v: got %v, want %s", test.request, ids, test.want)
		}
	}
	_, err := c.jobs().List(api.ListRequest{Queue: "nromal"})
	wantJSON(t, err, `did you mean \"normal\"`)
}

func TestPagesLeaveNothingOut(t *testing.T) {
	c := newCluster(t)
	var want []string
	for _, array := range []string{"1-5000", "", "3-9000:3"} {
		c.submit(array)
		for elem := range c.Job(c.LastJob).All().All() {
			want = append(want, c.Job(c.LastJob).DisplayID(elem))
		}
	}
	if ids, pages := c.list(api.ListRequest{Expand: true}); !slices.Equal(ids, want) || pages < 2 {
		t.Errorf("got %d ids on %d pages, want %d on several", len(ids), pages, len(want))
	}
}

func TestWatch(t *testing.T) {
	c := newCluster(t)
	c.submit("")
	c.submit("1-3")
	c.schedule()
	ids := must(ParseIDs([]string{"2_2", "1", "2_[1-2]", "1"}))
	watch := must(NewWatch(c.State, ids))
	for _, step := range []struct {
		ends       string
		unfinished model.JobID
	}{{"2_1", 1}, {"1", 2}, {"2_2", 0}} {
		c.exit(step.ends, 1)
		if got := watch.Unfinished(c.State); got != step.unfinished || watch.Progress(c.State).Finished != (got == 0) {
			t.Errorf("after %s, it waits for %d", step.ends, got)
		}
	}
	wantJSON(t, watch.Progress(c.State), `"total":3`, `"done":0,"failed":3`)

	c.exit("2_3", 0)
	c.pass(8 * 24 * time.Hour)
	for id, want := range map[string]string{"1": `"done":0,"failed":1`, "2": `"done":1,"failed":2`, "2_3": `"done":1,"failed":0`} {
		target := must(ParseID(id))
		if !c.Expired(target.Job) {
			t.Fatalf("%s has not expired", id)
		}
		wantJSON(t, must(NewWatch(c.State, []model.Target{target})).Progress(c.State), want, `"finished":true`)
	}
	_, err := NewWatch(c.State, []model.Target{{Job: 3}})
	wantJSON(t, err, "job 3 does not exist")
	for id, want := range map[string]string{"2_9": "indexes are 1-3", "1_1": "not an array"} {
		_, err := NewWatch(c.State, []model.Target{must(ParseID(id))})
		wantJSON(t, err, want)
		wantJSON(t, len(must(c.jobs().List(api.ListRequest{IDs: []string{id}})).Expired), "0")
	}
}

func BenchmarkExpandedPage(b *testing.B) {
	c := newCluster(b)
	c.submit("1-1000000")
	c.schedule()
	rows := 0
	for b.Loop() {
		rows += len(must(c.jobs().List(api.ListRequest{Expand: true})).Jobs)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(rows), "ns/row")
}

func TestPreemptedJobSaysWhenItResumes(t *testing.T) {
	c := newCluster(t)
	c.setPolicy(func(p *model.Policy) {
		p.Queues = []model.Queue{{Name: "normal", Default: true}, {Name: "urgent", Priority: 1, Preempts: []string{"normal"}}}
		p.Reservations = []model.Reservation{{Name: "bobs", Start: c.Now.Add(3 * time.Hour), End: c.Now.Add(9 * time.Hour), Users: []string{"bob"}}}
	})
	for _, queue := range []string{"normal", "urgent"} {
		c.submit("", func(spec *model.Spec) {
			spec.Request.Queue, spec.Request.Hosts, spec.Request.Tasks, spec.Request.Limit = queue, 2, 4, 2*time.Hour
		})
		c.schedule()
	}
	wantJSON(t, c.show("1"), `"state":"SUSP","reason":"preempted"`, "once its slots are free")
	c.pass(90 * time.Minute)
	wantJSON(t, c.why("1"), "after a reservation")
}
