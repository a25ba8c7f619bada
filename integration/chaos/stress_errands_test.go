//go:build full

package chaos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

// errand is one kind of work.
type errand struct {
	options  string
	seconds  float64
	failures int
	controls []string     // sent in turn, each after a short pause
	ending   model.Reason // if it is not to succeed
}

var errands = []errand{
	{options: "--array 1-200 --queue spare --project chip"},
	{options: "--array 1-40%5 --resource licence=1 --retries 1 --project chip", failures: 1},
	{options: "--array 1-12 --queue spare --rerunnable --slots 2 --resource gpu=1 --project ml", seconds: 2},
	{options: "--hosts 3 --each-host --rerunnable --resource gpu=1 --project ml", seconds: 3},
	{options: "--hosts 2 --each-host --queue urgent --slots 4", seconds: 1},
	{options: "--exclusive", seconds: 0.5},
	{options: "--hosts 4 --each-host", seconds: endless, controls: []string{"kill"}, ending: model.Killed},
	{options: "--array 1-30", seconds: endless, controls: []string{"stop", "kill"}, ending: model.Killed},
	{options: "--hosts 2 --each-host", seconds: 1, controls: []string{"stop", "signal CONT", "resume", "release"}},
	{options: "--hold --mem 300M", controls: []string{"release"}},
	{options: "--time 2s", seconds: endless, ending: model.Timeout},
	{options: "--retries 1", failures: 2, ending: model.Failed},
}

// visitor is a user, or with uid 0 the admin, who calls through any node.
type visitor struct {
	*site
	uid    int
	random *rand.Rand
}

// insist repeats a command until the cluster answers it.
func (v visitor) insist(dir string, args ...string) rig.Result {
	hosts := v.controllers
	if v.uid != 0 {
		hosts = slices.Concat(hosts, v.workers)
	}
	for began := time.Now(); ; {
		result := hosts[v.random.IntN(len(hosts))].WithUser(v.uid).WithDir(dir).Run(args...)
		if result.Status != 3 && result.Status != -1 {
			return result
		}
		if time.Since(began) > 10*time.Minute {
			v.t.Fatalf("xce %s never ends: %v\n%s", args, result, v.controllers[0].Run("job", "list"))
		}
	}
}

func (v visitor) must(dir string, args ...string) string {
	result := v.insist(dir, args...)
	if result.Status != 0 {
		v.t.Errorf("xce %s: %v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// runErrand sees a job and one that depends on it to their ends, checks them, and returns how they ended.
func (v visitor) runErrand(name string) (outcomes []string) {
	e, dir := errands[v.random.IntN(len(errands))], filepath.Join(v.Work, name)
	if err := cmp.Or(os.Mkdir(dir, 0o755), os.Chown(dir, v.uid, v.uid), os.WriteFile(dir+"/job.sh", []byte(witnessScript), 0o644)); err != nil {
		v.t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	output := []string{os.DevNull, filepath.Join(v.Work, servedNull)}[v.random.IntN(2)]
	id := v.must(dir, strings.Fields(fmt.Sprintf("job submit --quiet --key %s --name %[1]s --output %s %s --script job.sh -- %v %d",
		name, output, e.options, e.seconds, e.failures))...)
	next := v.must(dir, "job", "submit", "--quiet", "--key", "after-"+name, "--after", "ok:"+id, "touch", "followed")
	for _, control := range e.controls {
		time.Sleep(between(v.random, 0, 200*time.Millisecond))
		v.insist(dir, strings.Fields("job "+control+" "+id)...) // refused if the job is past it
	}
	v.must(dir, "job", "why", next)
	v.insist(dir, "job", "wait", id, next)

	var jobs []api.Job
	if err := json.Unmarshal([]byte(v.must(dir, "job", "list", "--all", "--expand", "--name", name, "--json")), &jobs); err != nil || len(jobs) == 0 {
		v.t.Errorf("job %s (%s) is not listed: %v", id, name, err)
	}
	rig.Eventually(v.t, "the processes of job "+id+" to be gone", func() bool { return len(liveTasks(v.t, dir)) == 0 })
	journal, allDone := readJournal(v.t, dir), true
	for _, job := range jobs {
		notes := journal[name+strings.TrimPrefix(job.ID, id)]
		if strings.Contains(job.Detail, "expired") { // of an early element, only the state is left
			job.Reason = string(e.ending)
			if len(notes) > 0 {
				job.Attempt = notes[len(notes)-1].attempt
			}
		}
		broken := brokenPromises(e.plan(), job, notes)
		if reason := model.Reason(job.Reason); reason != e.ending && reason != model.HostLost && reason != model.LaunchFailed {
			broken = append(broken, "ended for the wrong reason")
		}
		if len(broken) > 0 {
			v.t.Errorf("job %s (%s; %s %s: %s) %s: %v", job.ID, e.options, job.State, job.Reason, job.Detail, broken, notes)
		}
		allDone, outcomes = allDone && job.State == model.Done, append(outcomes, cmp.Or(job.Reason, "done"))
	}
	if _, err := os.Stat(dir + "/followed"); err == nil && !allDone {
		v.t.Errorf("job %s ran, though job %s failed", next, id)
	}
	return outcomes
}

func (e errand) plan() plan {
	p := plan{failures: e.failures}
	p.Rerunnable = strings.Contains(e.options, "--rerunnable")
	for option, into := range map[string]*int32{"--hosts": &p.Hosts, "--retries": &p.Retries} {
		if _, value, found := strings.Cut(e.options, option); found {
			_, _ = fmt.Sscan(value, into)
		}
	}
	return p
}

// fillLog submits and kills big jobs, so that the log is compacted every few minutes.
func (v visitor) fillLog(ctx context.Context) {
	for n := 0; pause(ctx, 300*time.Millisecond); n++ {
		key := fmt.Sprint("bulky", n)
		id := v.must(v.Work, "job", "submit", "--quiet", "--hold", "--key", key, "--array", "1-100", "--env", "PAD="+strings.Repeat(key, 10_000), "true")
		v.insist(v.Work, "job", "kill", id) // refused if it is a repeat
	}
}

// administer does what an admin does all day, and has the controllers recount and compare their states.
func (v visitor) administer(ctx context.Context) {
	for pause(ctx, 10*time.Second) {
		window := time.Now().Add([]time.Duration{2 * time.Second, time.Hour, time.Hour}[v.random.IntN(3)])
		policy := fmt.Sprintf(stressPolicy, workerTimeout, 8+v.random.IntN(12), window.Format(time.RFC3339))
		if err := os.WriteFile(v.Work+"/policy.yaml", []byte(policy), 0o644); err != nil {
			v.t.Fatal(err)
		}
		worker := v.workers[v.random.IntN(len(v.workers))].Name
		for _, command := range []string{
			"config apply policy.yaml", "worker drain " + worker, "usage --csv", "limit show per-user", "worker resume " + worker,
			"token create --role client --ttl 1m", "events --kind worker",
		} {
			v.must(v.Work, strings.Fields(command)...)
		}
		var checkup api.Checkup
		if err := json.Unmarshal([]byte(v.insist(v.Work, "cluster", "check", "--json").Stdout), &checkup); err != nil {
			v.t.Errorf("cluster check: %v", err)
		}
		for _, finding := range checkup.Findings {
			if (finding.Check == "usage" || finding.Check == "state") && !strings.Contains(finding.Problem, "could not be compared") {
				v.t.Errorf("cluster check: %+v", finding)
			}
		}
	}
}

// recordAndVerify recomputes the scheduler's decisions, a minute at a time.
func (v visitor) recordAndVerify(ctx context.Context) {
	for file := v.Work + "/minute.xrec"; ctx.Err() == nil; {
		_ = os.Remove(file) // there is none at first
		if v.controllers[0].Run("sim", "record", file, "--for", "1m").Status == 0 {
			v.must(v.Work, "sim", "replay", file, "--verify")
			fmt.Println("verified a minute")
		}
	}
}
