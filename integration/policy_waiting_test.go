package integration

import (
	"testing"
	"time"

	"xce/fsm/model"
)

func TestPolicyAndWaitingJobs(t *testing.T) {
	s := newPolicySite(t, "c1", "--slots 4 --mem 8G")
	s.Apply("resources: {vcs: 4}\nqueues: [{name: normal}, {name: short, max_time: 1h}]")

	for _, c := range []struct{ name, one, all string }{
		{"slots", "--slots 1", "--slots 4"},
		{"licences", "--resource vcs=1", "--resource vcs=4"},
	} {
		s.step("a stream does not delay a job that needs all the "+c.name, func(s policySite) {
			first := s.running(c.one + " --time 1h")
			wide := s.sleeper(c.all + " --priority 10")
			stream := s.sleeper(c.one + " --time 2h --array 1-50")
			endless := s.sleeper(c.one)
			short := s.running(c.one + " --time 30m")
			s.waits(stream, "priority", "would delay job "+wide)
			s.waits(endless, "priority", "would delay job "+wide)
			due := s.Job(first).StartTime.Add(time.Hour)
			if at := s.waits(wide, "resources").ExpectedStart; at == nil || at.Sub(due).Abs() > time.Minute {
				s.t.Errorf("it is expected at %v, want %v", at, due)
			}
			s.end(first)
			s.end(short)
			s.AwaitState(wide, model.Runs)
			s.waits(stream, "resources")
		})
	}

	s.step("a job that can never start holds up nobody", func(s policySite) {
		s.waits(s.warns("--priority 9 --mem 9G", "8.00 GB"), "no-such-host", "needs 9.00 GB")
		s.waits(s.warns("--priority 9 --resource vcs=5", "has only 4"), "resources", "needs 5")
		s.waits(s.warns("--priority 9 --resource vsc=1", `did you mean "vcs"?`), "no-such-host", "has no vsc")
		s.running("--slots 4")
	})

	s.step("a limit that is lowered kills nothing", func(s policySite) {
		defer s.Apply("limits:")
		first, second := s.running("--mem 1G"), s.running("--mem 2G")
		s.Apply("limits: [{name: cap, max: {mem: 2GB}}]")
		s.prints("limit show cap", "mem 3.00 GB 2.00 GB")
		next := s.sleeper("--mem 1G")
		s.waits(next, "limit", "3.00 GB of 2.00 GB")
		s.end(first)
		s.waits(next, "limit", "2.00 GB of 2.00 GB")
		s.AwaitState(second, model.Runs)
		s.end(second)
		s.AwaitState(next, model.Runs)
	})

	s.step("modify", func(s policySite) {
		running := s.running("--slots 3 --time 1h")
		waiting := s.sleeper("--slots 2 --time 2h")
		s.refuses("job modify "+waiting+" --queue short", "at most 1h")
		s.Must("job", "modify", waiting, "--queue", "short", "--time", "30m", "--slots", "1")
		s.AwaitState(waiting, model.Runs)
		s.prints("job show "+waiting, "Queue: short", "Time limit: 30m")
		s.refuses("job modify "+running+" --slots 1", "only its time limit")
		s.Must("job", "modify", running, "--time", "1s")
		if job := s.AwaitEnd(running); job.Reason != "timeout" {
			s.t.Errorf("got %+v", job)
		}
	})
}

func TestPolicyWhyNamesEachBlocker(t *testing.T) {
	s := newPolicySite(t, "c1", "--slots 4")
	w1 := s.cluster.Worker("w1", "--slots", "2")
	s.Apply("resources: {vcs: 1}\nlimits: [{name: one-job, match: {projects: [chip]}, max: {jobs: 1}}]")
	parent, rival := s.sleeper("--hold"), s.running("--on c1 --project chip")
	licensee, filler := s.running("--on c1 --resource vcs=1"), s.running("--on w1 --slots 2")

	id := s.sleeper("--on w1 --project chip --resource vcs=1 --after any:" + parent)
	s.waits(id, "dependency", "any:"+parent)
	s.end(parent)
	s.waits(id, "limit", "one-job", "1 of 1 jobs")
	s.end(rival)
	s.waits(id, "resources", "vcs: 1 of the cluster's 1")
	s.end(licensee)
	if at := s.waits(id, "resources", "slots", "2 of 2", "w1").ExpectedStart; at != nil {
		t.Errorf("it is expected at %v, behind a job with no time limit", at)
	}

	s.Must("job", "hold", id)
	s.end(filler)
	w1.Stop()
	s.AwaitWorker("w1", model.Unavail)
	s.Must("job", "release", id)
	s.waits(id, "resources", "UNAVAIL (w1)")
	w1.Start()
	s.AwaitState(id, model.Runs)
}
