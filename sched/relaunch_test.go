package sched

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// faultyCluster is a cluster on which some launches fail. They do so at once, and one
// that works is reported a round later, so that the failures are always reported first.
type faultyCluster struct {
	*cluster
	fails    func(run *model.Run, host string) bool
	lasts    map[model.JobID]time.Duration // by default a round
	launches map[string]int                // by host
	starts   map[model.Ref]int             // of rank 0
	seen     map[model.TaskID]model.Time
}

const round = 100 * time.Millisecond

func newFaultyCluster(t testing.TB, hosts, slots int, fails func(run *model.Run, host string) bool) *faultyCluster {
	f := &faultyCluster{newCluster(t), fails, map[model.JobID]time.Duration{}, map[string]int{}, map[model.Ref]int{}, map[model.TaskID]model.Time{}}
	f.unchecked = hosts > 50
	f.apply(&state.Enroll{Node: model.Node{Name: "c1", Role: model.RoleController, Format: model.Format2}})
	for i := range hosts {
		f.do("worker", fmt.Sprintf("w%d slots=%d", i+1, slots))
	}
	return f
}

func on(hosts ...string) func(*model.Run, string) bool {
	return func(_ *model.Run, host string) bool { return slices.Contains(hosts, host) }
}

func nowhere(*model.Run, string) bool { return true }

// occupy fills a host with a job of another user, whose launches always work.
func (f *faultyCluster) occupy(host string, lasts time.Duration) {
	f.do("submit", "zed exclusive on="+host)
	f.lasts[f.LastJob] = lasts
	f.round()
}

// round makes a pass, has every host report, and moves the clock. It reports whether anything happened.
func (f *faultyCluster) round() bool {
	placed := f.pass() != "nothing"
	var reports []state.Command
	for host := range f.Hosts() {
		report := &state.Report{Worker: host.Name, Sequence: f.Index + 1, Seen: f.Index}
		for task := range f.TasksOn(host.Name) {
			if status, news := f.statusOf(task); news {
				report.Tasks = append(report.Tasks, status)
			}
		}
		if len(report.Tasks) > 0 {
			reports = append(reports, report)
		}
	}
	f.clock = f.clock.Add(round)
	f.apply(reports...)
	return placed || len(reports) > 0
}

func (f *faultyCluster) statusOf(task *model.Task) (model.Status, bool) {
	run, status := f.Run(task.ID.Run.Ref), model.Status{ID: task.ID, Phase: model.Ended, Outcome: model.Exited}
	began, known := f.seen[task.ID]
	switch {
	case !known && run.Request.User != "zed" && f.fails(run, task.Host):
		f.launches[task.Host]++
		status.Outcome, status.Code, status.Detail = model.JobFault, 127, "no /home"
	case !known:
		f.launches[task.Host]++
		if f.seen[task.ID] = f.clock; task.ID.Rank == 0 {
			f.starts[run.ID.Ref]++
		}
		return status, false
	case run.Disposition != model.Undecided:
		status.Code = 143
	case f.clock.Sub(began) < f.lasts[run.ID.Ref.Job]:
		return model.Status{ID: task.ID, Phase: model.Running}, !task.Started
	}
	return status, true
}

// runUntil goes on until a condition holds, which must be within the given time.
func (f *faultyCluster) runUntil(within time.Duration, holds func() bool) {
	f.Helper()
	for deadline := f.clock.Add(within); !holds(); {
		if f.clock > deadline {
			f.Fatalf("after %s, the last job is %+v with %+v; launches: %v", within, f.Job(f.LastJob), f.Job(f.LastJob).Relaunch, f.launches)
		}
		if !f.round() {
			f.clock = max(f.clock, min(f.NextDue(), f.clock.Add(10*time.Second)))
			f.apply()
		}
	}
}

func (f *faultyCluster) runFor(d time.Duration) {
	end := f.clock.Add(d)
	f.runUntil(2*d, func() bool { return f.clock >= end })
}

// finish waits for all jobs but those that occupy hosts.
func (f *faultyCluster) finish(within time.Duration) {
	f.Helper()
	f.runUntil(within, func() bool {
		for job := range f.UnfinishedJobs("", 0) {
			if job.Request.User != "zed" {
				return false
			}
		}
		return true
	})
	f.must(f.Check())
}

// wantEnds expects every element to have ended in its first attempt: as DONE if it works on some host.
func (f *faultyCluster) wantEnds() {
	f.Helper()
	for job := range f.Jobs(0) {
		for run := range f.Runs(job.ID, job.All()) {
			want := model.LaunchFailed
			for host := range f.Hosts() {
				if listed := len(job.Request.On) == 0 || slices.Contains(job.Request.On, host.Name); listed && !f.fails(run, host.Name) {
					want = ""
					break
				}
			}
			if job.Request.User != "zed" && (run.Reason != want || run.Attempt != 1 || run.Retried != 0 || want != "" && run.Code != 127 || f.starts[run.ID.Ref] > 1) {
				f.Fatalf("job %s should end as %q, and is %+v", job.DisplayID(run.ID.Ref.Elem), want, run)
			}
		}
	}
}

func (f *faultyCluster) wantLaunches(most int) {
	f.Helper()
	total := 0
	for _, n := range f.launches {
		total += n
	}
	if total > most {
		f.Errorf("there were %d launches, and should be at most %d", total, most)
	}
}

func TestJobsMoveOffABadHostAtNoCost(t *testing.T) {
	for _, submit := range []string{"ann array=1-300", "ann count=300", "ann array=1-300%1", "ann array=1-300 on=w1,w2"} {
		for _, busy := range []time.Duration{0, 4 * time.Minute} {
			f := newFaultyCluster(t, 2, 4, on("w1"))
			f.unchecked = true
			f.occupy("w2", busy)
			f.do("submit", submit)
			f.finish(busy + 2*time.Minute)
			f.wantEnds()
			if host := f.Host("w1"); host.State() != model.WorkerOK || host.FailuresOf('a').Detail != "no /home" {
				t.Errorf("%s: w1 is %+v", submit, host.Worker)
			}
			if busy == 0 {
				f.wantLaunches(350)
			}
			var attempts int64
			for key, used := range f.UsageSince(0) {
				if key.User == "ann" {
					attempts += used.Attempts
				}
			}
			if attempts != 300 {
				t.Errorf("%s: its usage has %d attempts", submit, attempts)
			}
		}
	}
}

func TestAJobWaitsForAHostThatIsReconciling(t *testing.T) {
	f := newFaultyCluster(t, 2, 1, on("w1"))
	f.do("elect", "")
	f.apply(&state.Report{Worker: "w1", Sequence: f.Index + 1})
	f.do("submit", "ann")
	f.round()
	f.step("why 1 -> resources 1 host is RECONCILING (w2); 1 host is left out for now, after failing to launch the job (w1)")
	f.apply(&state.Report{Worker: "w2", Sequence: f.Index + 1})
	f.finish(time.Second)
	f.wantEnds()
}

func TestAnArrayThatRunsElsewhereWaitsForAsLongAsItTakes(t *testing.T) {
	f := newFaultyCluster(t, 2, 2, on("w1"))
	f.do("submit", "ann array=1-6")
	f.lasts[1] = time.Hour
	f.unchecked = true
	f.finish(4 * time.Hour)
	f.wantEnds()
	f.wantLaunches(100)
}

func TestAJobThatWorksNowhereFailsPromptly(t *testing.T) {
	for _, c := range []struct {
		hosts, slots int
		submit       string
		launches     int
		within       time.Duration
	}{
		{1, 4, "ann", 1, round}, {3, 4, "ann", 3, 3 * round}, {3, 4, "ann on=w2", 1, round}, {200, 4, "ann", 16, 2 * time.Second},
		{3, 4, "ann count=50", 150, 5 * time.Second},
		{1, 64, "ann array=1-10000", 10_000, 20 * time.Second}, {4, 64, "ann array=1-10000", 11_000, 10 * time.Second},
		{5000, 8, "ann array=1-10000", 15_000, time.Second},
	} {
		t.Run(fmt.Sprint(c.hosts, " ", c.submit), func(t *testing.T) {
			f := newFaultyCluster(t, c.hosts, c.slots, nowhere)
			f.unchecked = true
			f.do("submit", c.submit)
			f.finish(c.within)
			f.wantEnds()
			f.wantLaunches(c.launches)
			for host := range f.Hosts() {
				if blamed := host.FailuresOf('a'); blamed.Job != 0 || blamed.Until != 0 {
					t.Errorf("%s is blamed: %+v", host.Name, blamed)
				}
			}
			f.do("sleep", "61m")
			if host := f.Host("w1"); host.Failures != nil {
				t.Errorf("w1 still keeps %+v", host.Failures)
			}
		})
	}
}

func TestAJobThatWorksNowhereWaitsOnlyMinutesForFullHosts(t *testing.T) {
	for _, submit := range []string{"ann", "ann array=1-1000"} {
		f := newFaultyCluster(t, 3, 16, nowhere)
		f.unchecked = true
		f.occupy("w2", 10*time.Hour)
		f.do("submit", submit)
		f.finish(6 * time.Minute)
		f.wantEnds()
		f.wantLaunches(1300)
	}
}

func TestHostsThatAreAwayAreNotWaitedFor(t *testing.T) {
	f := newFaultyCluster(t, 3, 1, nowhere)
	f.do("drain", "w2")
	f.do("leave", "w3")
	f.do("submit", "ann")
	f.finish(round)
	f.wantEnds()
}

func TestManyBadHosts(t *testing.T) {
	for submit, bad := range map[string]int{"ann": 60, "ann array=1-2000": 100, "ann count=500": 60} {
		var names []string
		f := newFaultyCluster(t, 120, 2, nil)
		for host := range f.Hosts() {
			names = append(names, host.Name)
		}
		f.fails = on(names[:bad]...) // those that the scheduler takes first
		f.do("submit", submit)
		f.finish(time.Minute)
		f.wantEnds()
	}
}

func TestABadHostIsPausedForOneUserAndComesBack(t *testing.T) {
	broken := true
	f := newFaultyCluster(t, 2, 4, func(run *model.Run, host string) bool { return broken && host == "w1" && run.Request.User == "ann" })
	f.do("submit", "ann count=3")
	f.finish(time.Second)
	f.occupy("w2", time.Hour)
	f.do("submit", "ann")
	f.step("pass -> nothing")
	f.step("why 5 -> resources 1 host is left out for now, after failing this user's launches (w1)")
	f.do("submit", "bob")
	f.step("pass -> 6@w1")

	// The host is known to be at fault, so the job outlasts the wait of one that may be at fault itself.
	before := f.launches["w1"]
	f.runFor(20 * time.Minute)
	if trials := f.launches["w1"] - before; f.Job(5).Finished() || trials < 4 || trials > 12 {
		t.Fatalf("after %d trials, the job is %+v", trials, f.Job(5))
	}
	broken = false
	f.finish(11 * time.Minute)
	if f.wantEnds(); f.Host("w1").Failures != nil {
		t.Errorf("w1 still keeps %+v", f.Host("w1").Failures)
	}
}

func TestAPausedHostStillGetsJobsThatNameItOrFailElsewhere(t *testing.T) {
	for _, submit := range []string{"ann on=w1", "ann"} {
		f := newFaultyCluster(t, 2, 4, func(run *model.Run, host string) bool { return (host == "w1") == (run.ID.Ref.Job <= 3) })
		f.do("submit", "ann count=3")
		if f.finish(time.Second); f.Host("w1").FailuresOf('a').Until == 0 {
			t.Fatal("w1 is not paused")
		}
		f.do("submit", submit)
		f.finish(time.Second)
		f.wantEnds()
	}
}

func TestOnePrivateDirectoryKeepsNoOtherJobOffAHost(t *testing.T) {
	f := newFaultyCluster(t, 2, 4, func(run *model.Run, host string) bool { return run.ID.Ref.Job == 1 && host == "w1" })
	f.do("submit", "ann array=1-100")
	f.runFor(time.Second)
	f.do("submit", "ann slots=4 avoid=w2")
	f.runUntil(3*round, func() bool { return f.Job(2).Finished() })
	if blamed := f.Host("w1").FailuresOf('a'); blamed.Job != 1 || blamed.Until != 0 {
		t.Errorf("w1 should show the array's failure, and take other jobs: %+v", blamed)
	}
}

func TestAPauseForOneUserDoesNotHideRoomFromAnother(t *testing.T) {
	f := newFaultyCluster(t, 10, 1, func(run *model.Run, host string) bool { return run.Request.User == "ann" && host != "w9" })
	f.do("submit", "ann count=9")
	f.finish(5 * time.Second)
	f.occupy("w9", time.Hour)
	f.do("submit", "ann")
	p := newPass(f.State)
	ann := f.Job(f.LastJob).Request
	bob := *ann
	bob.User, bob.UID = "bob", 'b'
	if hers, his := p.fit(ann, p.scenarioNow(p.ledger)), p.fit(&bob, p.scenarioNow(p.ledger)); hers.ok() || !his.ok() {
		t.Errorf("ann gets %+v, and bob %+v", hers, his)
	}
}

// Some hosts are bad, or some elements are, or both. Whatever works somewhere runs once, and the rest fails.
func TestRandomFaultsOfHostsAndElements(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := dice{rand.New(rand.NewPCG(seed, 7))}
			hosts, badHosts, badRefs := 2+d.IntN(4), map[string]bool{}, map[model.Ref]bool{}
			for range d.IntN(hosts) {
				badHosts[fmt.Sprint("w", 1+d.IntN(hosts))] = true
			}
			f := newFaultyCluster(t, hosts, 1+d.IntN(4), func(run *model.Run, host string) bool { return badHosts[host] || badRefs[run.ID.Ref] })
			f.unchecked = seed%10 > 0
			for range 1 + d.IntN(6) {
				f.do("submit", d.pick("ann", "bob")+" "+d.pick("array=1-30", "array=1-30%2", "count=5", "on=w1,w2", "array=1-30 on=w1", "rerunnable"))
				f.lasts[f.LastJob] = time.Duration(d.IntN(3)) * time.Second
				for range d.IntN(3) {
					badRefs[model.Ref{Job: f.LastJob, Elem: d.Int32N(f.Job(f.LastJob).Array.Size())}] = true
				}
				for range d.IntN(4) {
					f.round()
				}
				restored, err := state.Restore(func(yield func(state.Record, error) bool) {
					for record := range f.Records() {
						yield(record, nil)
					}
				})
				if f.must(err); !reflect.DeepEqual(Pass(restored), Pass(f.State)) || restored.NextDue() != f.NextDue() {
					t.Fatal("a restored state decides otherwise")
				}
			}
			f.finish(10 * time.Minute)
			f.wantEnds()
		})
	}
}

func TestAJobThatPausesForItsOnlyHostIsNotCalledImpossible(t *testing.T) {
	f := newFaultyCluster(t, 1, 1, on())
	f.do("submit", "ann")
	f.step("pass -> 1@w1")
	fault := model.Status{ID: model.TaskID{Run: f.Run(f.ref("1")).ID}, Phase: model.Ended, Outcome: model.HostFault}
	f.apply(&state.Report{Worker: "w1", Sequence: f.Index + 1, Tasks: []model.Status{fault}}, &state.Drain{Worker: "w1", Resume: true})
	f.step("why 1 -> resources after failing to launch the job (w1)")
	f.do("sleep", "10s")
	f.step("pass -> 1@w1")
}

func TestAnArrayThatHasOnlyHostsAtFaultFailsPromptly(t *testing.T) {
	for _, hosts := range []string{"on=w1", "on=w1,w2", "avoid=w3"} {
		f := newFaultyCluster(t, 3, 4, func(run *model.Run, host string) bool { return host != "w3" || run.ID.Ref.Job > 1 })
		f.do("submit", "ann array=1-20")
		f.finish(5 * time.Second)
		f.do("submit", "ann array=1-50 "+hosts)
		f.finish(5 * time.Second)
		f.wantEnds()
	}
}

func TestOneBadHostFailsNoJobWhileTheGoodOneIsFull(t *testing.T) {
	f := newFaultyCluster(t, 2, 4, on("w1"))
	f.unchecked = true
	f.occupy("w2", time.Hour)
	f.do("submit", "ann array=1-30")
	f.do("submit", "ann")
	f.finish(2 * time.Hour)
	f.wantEnds()
}

func TestAJobThatWorksNowherePreemptsOnlyOnce(t *testing.T) {
	f := newFaultyCluster(t, 5, 1, nowhere)
	f.do("policy", "queues: [{name: normal}, {name: urgent, priority: 9, preempts: [normal]}]")
	for _, host := range []string{"w2", "w3", "w4", "w5"} {
		f.do("submit", "zed rerunnable on="+host)
		f.lasts[f.LastJob] = time.Hour
	}
	f.runFor(time.Second)
	f.do("submit", "ann queue=urgent")
	f.runFor(10 * time.Minute)
	attempts := int32(0)
	for job := range model.JobID(4) {
		attempts += f.Run(model.Ref{Job: job + 1}).Attempt
	}
	if attempts != 5 {
		t.Errorf("the four other jobs have had %d attempts", attempts)
	}
}

func TestOneBadElementDoesNotHoldUpItsArray(t *testing.T) {
	f := newFaultyCluster(t, 2, 4, func(run *model.Run, _ string) bool { return run.ID.Ref.Elem == 2 })
	f.unchecked = true
	f.occupy("w2", time.Hour)
	f.do("submit", "ann array=1-8%1")
	if f.runFor(5 * time.Minute); f.Job(2).Waiting.Count()+f.Job(2).Running != 1 {
		t.Errorf("the array is %+v", f.Job(2))
	}
	f.finish(2 * time.Hour)
	f.wantEnds()
}

func TestAJobOnSeveralHostsTriesABadOneLast(t *testing.T) {
	f := newFaultyCluster(t, 3, 4, on("w1"))
	f.do("submit", "ann count=3")
	f.finish(time.Second)
	f.runFor(time.Minute)
	f.do("submit", "ann tasks=2 hosts=2")
	f.do("submit", "ann tasks=3 hosts=3")
	f.step("pass -> 4@w2+w3 5@w1+w2+w3")
}
