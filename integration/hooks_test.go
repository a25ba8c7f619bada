package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// hookedSite is a cluster whose hooks and jobs write one line each to a journal.
// A hook then runs the file named KIND-HOST, if there is one.
type hookedSite struct {
	*rig.Cluster
	*testing.T
	c1   *rig.Node
	hook string
}

func newHookedSite(t *testing.T) *hookedSite {
	t.Parallel()
	s := &hookedSite{Cluster: rig.New(t), T: t}
	s.c1, s.hook = s.Controller("c1"), filepath.Join(s.Work, "hook")
	s.write("hook", fmt.Sprintf(`#!/bin/sh
cd %s
hold() { while [ -e "$XCE_HOOK-$XCE_HOST" ]; do sleep 0.05; done; }
orders=$(cat "$XCE_HOOK-$XCE_HOST" 2>/dev/null)
[ $XCE_HOOK = health-check ] || echo "$XCE_HOOK $XCE_HOST $XCE_JOB_ID" >>journal
eval "$orders"
`, s.Work))
	return s
}

func (s *hookedSite) worker(name string, flags ...string) *rig.Node {
	return s.Worker(name, append([]string{"--prolog", s.hook, "--epilog", s.hook}, flags...)...)
}

// write has a shell write the file, so that no fork of this process holds it open while it is run.
func (s *hookedSite) write(name, text string) {
	s.Helper()
	cmd := s.c1.WithStdin(text).Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `cat >new && chmod +x new && mv new "$0"`, name}
	if err := cmd.Run(); err != nil {
		s.Fatal(err)
	}
}

func (s *hookedSite) remove(name string) {
	s.Helper()
	if err := os.Remove(filepath.Join(s.Work, name)); err != nil {
		s.Fatal(err)
	}
}

func (s *hookedSite) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.Work, name)) // it may not be there yet
	return strings.TrimSpace(string(text))
}

const journalJob = `echo "job $XCE_HOST $XCE_JOB_ID" >>journal; `

func (s *hookedSite) submit(then string, options ...string) string {
	return s.c1.Submit(append(options, "sh", "-c", journalJob+then)...)
}

// journal returns the lines about one job, without its id.
func (s *hookedSite) journal(id string) (lines []string) {
	for line := range strings.SplitSeq(s.read("journal"), "\n") {
		if line, found := strings.CutSuffix(line, " "+id); found {
			lines = append(lines, line)
		}
	}
	return lines
}

func (s *hookedSite) await(id, line string) {
	s.Helper()
	rig.Eventually(s, line+" for job "+id, func() bool { return slices.Contains(s.journal(id), line) })
}

// expectEnd waits for a job, and checks its reason and its journal. Lines joined by & may come in any order.
func (s *hookedSite) expectEnd(id string, reason model.Reason, want ...string) {
	s.Helper()
	job, lines := s.c1.AwaitEnd(id), s.journal(id)
	if job.Reason != string(reason) || job.Attempt > 1 {
		s.Fatalf("job %s ended as %q (%s) in attempt %d, want %q", id, job.Reason, job.Detail, job.Attempt, reason)
	}
	var got []string
	for _, group := range want {
		n := min(strings.Count(group, "&")+1, len(lines))
		got, lines = append(got, strings.Join(slices.Sorted(slices.Values(lines[:n])), " & ")), lines[n:]
	}
	if got = append(got, lines...); !slices.Equal(got, want) {
		s.Fatalf("job %s has the journal %q, want %q", id, got, want)
	}
}

func (s *hookedSite) expectDrained(name, reason string) {
	s.Helper()
	if got := s.c1.AwaitWorker(name, model.Drained).Reason; got != reason {
		s.Fatalf("%s is drained for %q, want %q", name, got, reason)
	}
}

func (s *hookedSite) expectGone(pidFile string) {
	s.Helper()
	if pid, err := strconv.Atoi(s.read(pidFile)); err != nil || rig.Alive(pid) {
		s.Fatalf("the process %d in %s lives on (%v)", pid, pidFile, err)
	}
}

func TestHooksSurroundEveryKindOfEnd(t *testing.T) {
	s := newHookedSite(t)
	s.worker("w1")
	whole := []string{"prolog w1", "job w1", "epilog w1"}

	s.write("prolog-w1", "env >env; setsid sleep 600 & echo $! >left")
	s.expectEnd(s.submit("", "--env", "SECRET=1", "--env", "PATH=/bin:/usr/bin:/mine", "--name", "a b", "--slots", "2"), "", whole...)
	s.expectGone("left")
	env := s.read("env") + "\n"
	if !strings.Contains(env, "XCE_JOB_NAME=a b\n") || !strings.Contains(env, "XCE_SLOTS=2\n") || strings.Contains(env, "SECRET") || strings.Contains(env, "/mine") {
		t.Errorf("the prolog's environment is:\n%s", env)
	}
	s.remove("prolog-w1")

	// The epilog waits for a task that takes its time over SIGTERM.
	killed := s.submit(`trap 'sleep 0.3; echo "dying w1 $XCE_JOB_ID" >>journal; exit' TERM; echo "set w1 $XCE_JOB_ID" >>journal; sleep 600 & wait`)
	s.await(killed, "set w1")
	s.c1.Must("job", "kill", killed)
	s.expectEnd(killed, model.Killed, "prolog w1", "job w1", "set w1", "dying w1", "epilog w1")

	s.expectEnd(s.c1.Submit("--time", "1s", "sleep", "600"), model.Timeout, "prolog w1", "epilog w1")
	s.expectEnd(s.c1.Submit("/no/such/command"), model.LaunchFailed, "prolog w1", "epilog w1")
	if got := s.c1.Must("job", "run", "echo", "hello"); got != "hello" {
		t.Errorf("job run printed %q", got)
	}

	s.write("prolog-w1", "hold")
	early := s.submit("")
	s.await(early, "prolog w1")
	s.c1.Must("job", "kill", early)
	s.remove("prolog-w1")
	s.expectEnd(early, model.Killed, "prolog w1", "epilog w1")
	s.c1.AwaitWorker("w1", model.WorkerOK)
}

func TestHooksOutliveDaemons(t *testing.T) {
	s := newHookedSite(t)
	w1 := s.worker("w1", "--slots", "1")
	s.write("prolog-w1", "hold")
	s.write("epilog-w1", "hold")
	first, second := s.submit(""), s.submit("sleep 600")
	s.await(first, "prolog w1")
	w1.Restart()
	w1.AwaitReady()
	s.remove("prolog-w1")
	s.await(first, "epilog w1")
	w1.Restart()
	w1.AwaitReady()
	if state := s.c1.Job(second).State; state != model.Pend || s.c1.ShowWorker("w1").Resources[model.Slots].Used != 1 {
		t.Fatalf("the slot was freed during the epilog; the next job is %s", state)
	}
	s.remove("epilog-w1")
	s.expectEnd(first, "", "prolog w1", "job w1", "epilog w1")

	killSupervisor := func() {
		if pid := w1.SupervisorPID(); pid == 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
			t.Fatal("cannot kill the supervisor")
		}
	}
	s.await(second, "job w1")
	killSupervisor()
	s.expectEnd(second, model.HostLost, "prolog w1", "job w1", "epilog w1")

	// A prolog that dies with its supervisor is cleared up after, and the job is placed again.
	s.write("prolog-w1", "rm prolog-w1; echo $$ >cut; sleep 600")
	third := s.submit("")
	rig.Eventually(t, "the prolog", func() bool { return s.read("cut") != "" })
	killSupervisor()
	s.expectEnd(third, "", "prolog w1", "epilog w1", "prolog w1", "job w1", "epilog w1")
	s.expectGone("cut")
}

func TestHooksOnSeveralHosts(t *testing.T) {
	s := newHookedSite(t)
	s.worker("w1")
	s.worker("w2")
	steps := fmt.Sprintf("for i in 1 2; do %s job exec --host w2 true || exit; done", rig.Binary(t))
	id := s.c1.Submit("--hosts", "2", "sh", "-c", `echo "job $XCE_JOB_ID" >>journal; `+steps)
	s.expectEnd(id, "", "prolog w1 & prolog w2", "job", "epilog w1 & epilog w2")

	// No part starts until every host is ready, so the job can still go elsewhere.
	s.write("prolog-w2", "hold; echo first; echo no scratch >&2; exit 3")
	id = s.submit("", "--hosts", "2", "--each-host")
	s.await(id, "prolog w1")
	s.await(id, "prolog w2")
	s.Worker("w3")
	s.remove("prolog-w2")
	s.expectEnd(id, "", "prolog w1 & prolog w2", "epilog w1 & epilog w2", "prolog w1", "job w1 & job w3", "epilog w1")
	s.expectDrained("w2", "hook failed: prolog exited with 3: no scratch")

	s.write("policy.yaml", "scheduler: {policy: fcfs}")
	s.c1.Must("sim", "record", "hooks.xrec", "--since", "1d", "--for", "0s")
	var outcome struct{ Simulated struct{ Jobs int } }
	if s.c1.JSON(&outcome, "sim", "replay", "hooks.xrec", "--config", "policy.yaml"); outcome.Simulated.Jobs != 2 {
		t.Errorf("a simulation of the same ran %d jobs", outcome.Simulated.Jobs)
	}
}

func TestHooksThatHangDrainTheHost(t *testing.T) {
	s := newHookedSite(t)
	w1 := s.Worker("w1", "--epilog", s.hook, "--hook-timeout", "1s")
	s.write("epilog-w1", "trap '' TERM; exec sleep 600")
	id := s.submit("")
	if job := s.c1.AwaitEnd(id); job.State != model.Done {
		t.Errorf("the epilog changed the job's result: %+v", job)
	}
	s.expectDrained("w1", "hook failed: epilog reached its time limit of 1s")

	w1.Stop()
	w1.Refused(2, "give the path of an executable file", append(w1.Args(), "--prolog", s.hook+" --now")...)
	w1.Refused(2, "must be above 0", append(w1.Args(), "--health-interval", "0s")...)
}

func TestHooksHealthCheck(t *testing.T) {
	s := newHookedSite(t)
	w1 := s.Worker("w1", "--health-check", s.hook, "--health-interval", "0.1s", "--health-timeout", "10m")
	const reason = "health check failed: exited with 1: disk full"
	s.write("health-check-w1", "echo disk full; exit 1")
	s.expectDrained("w1", reason)
	s.c1.Refused(1, "resumes by itself", "worker", "resume", "w1")

	// A new agent takes no job before its own check has passed.
	id := s.submit("")
	s.write("health-check-w1", "hold")
	w1.Restart()
	rig.Eventually(t, "the new agent's report", func() bool { return strings.Contains(s.c1.ShowWorker("w1").Reason, "no result yet") })
	if state := s.c1.Job(id).State; state != model.Pend {
		t.Fatalf("the job is %s on a host that has not passed", state)
	}
	s.remove("health-check-w1")
	s.expectEnd(id, "", "job w1")
	s.c1.AwaitWorker("w1", model.WorkerOK)
}
