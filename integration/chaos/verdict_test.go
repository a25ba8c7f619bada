//go:build full

package chaos

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"xce/agent/api"
	"xce/fsm/model"
)

// checkJobs compares the cluster's account of each job with the job's own.
func checkJobs(t *testing.T, u *users, jobs []api.Job, journal map[string][]note) {
	named := map[string]api.Job{}
	var outcomes []string
	for i, job := range jobs {
		if _, twice := named[job.Name]; twice || job.ID != strconv.Itoa(i+1) {
			t.Errorf("job %s (%s) repeats a name, or follows a gap in the ids", job.ID, job.Name)
		}
		named[job.Name], outcomes = job, append(outcomes, cmp.Or(job.Reason, "done"))
	}
	starts, again := 0, 0
	for _, p := range u.plans {
		job, notes := named[p.Name], journal[p.Name]
		if id, told := u.ids[p.Name]; told && job.ID != id {
			t.Errorf("%s was acknowledged as job %s, and is now %q", p.Name, id, job.ID)
		}
		for _, broken := range brokenPromises(p, job, notes) {
			t.Errorf("job %s (%s, %s %s: %s) %s: %v", job.ID, p.Name, job.State, job.Reason, job.Detail, broken, notes)
		}
		for _, n := range notes {
			if n.event == "start" {
				starts++
				if n.rank == 0 && n.attempt > 1+int32(p.failures) {
					again++
				}
			}
		}
	}
	t.Logf("jobs: %s; %d tasks started; %d attempts after a loss", tally(outcomes), starts, again)
	if starts == 0 {
		t.Error("no task ever started")
	}
}

func brokenPromises(p plan, job api.Job, notes []note) (broken []string) {
	breaks := func(is bool, what string) {
		if is {
			broken = append(broken, what)
		}
	}
	started, finished, latest := map[[2]int32]bool{}, int32(0), int32(0)
	for _, n := range notes {
		breaks(n.id != job.ID, "ran under another id")
		breaks(n.attempt < latest, "was heard from after its next attempt")
		latest = n.attempt
		switch task := [2]int32{n.attempt, n.rank}; n.event {
		case "overlap":
			breaks(true, "overlapped itself")
		case "start":
			breaks(started[task], "started twice in one attempt")
			started[task] = true
		case "end":
			if n.attempt == job.Attempt {
				finished++
			}
		}
	}
	breaks(!p.Rerunnable && latest > 1+p.Retries, "started again, though it is not rerunnable")
	breaks(latest > job.Attempt, "made an attempt that the cluster does not know of")
	breaks(job.State == model.Done && finished != max(p.Hosts, 1), "is DONE, though a task never finished")
	breaks(job.State == model.Done && int(job.Attempt) <= p.failures, "is DONE, though it failed")
	breaks(job.Reason == string(model.Failed) && int(job.Attempt) > p.failures, "is said to have failed by itself")
	breaks(job.Reason == string(model.HostLost) && p.Rerunnable, "was not run again")
	// An ordinary job that has started on another of its hosts may not start again.
	breaks(job.Reason == string(model.LaunchFailed) && (p.Rerunnable || p.Hosts < 2), "was failed for its host's fault")
	return broken
}

func checkHistory(t *testing.T, u *users) {
	var kinds []string
	for _, op := range u.history {
		if op.Output.(reply).unknown {
			kinds = append(kinds, "of unknown outcome")
		} else {
			kinds = append(kinds, string(op.Input.(request).verb))
		}
	}
	t.Logf("operations: %s; %d more got no answer and had no effect", tally(kinds), u.unsent)
	for name, history := range byName(u.history) {
		if result := porcupine.CheckOperationsTimeout(specification(), history, time.Minute); result != porcupine.Ok {
			var text strings.Builder
			for _, op := range history {
				fmt.Fprintf(&text, "\n%v to %v: %+v -> %+v", time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
			}
			t.Errorf("the history of %s is %s:%s", name, result, &text)
		}
	}
}
