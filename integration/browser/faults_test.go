package browser

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

// TestFaultsShowInHealthChecksAndMetrics gives each of several workers a fault of its own, all at once.
func TestFaultsShowInHealthChecksAndMetrics(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	sites := map[string]visitor{}
	add := func(start func(string, ...string) *rig.Node, name string, flags ...string) *rig.Node {
		addr := c.Address()
		sites[name] = visit(t, "http://"+addr, nil)
		return start(name, append(flags, "--http", addr)...)
	}
	broken, hook := filepath.Join(c.Work, "broken"), filepath.Join(c.Work, "hook")
	rig.WriteProgram(t, hook, []byte("#!/bin/sh\n[ ! -e "+rig.Quote(broken)+" ] || { echo private words; exit 3; }\n"))
	c1 := add(c.Controller, "c1")
	add(c.Worker, "prolog", "--prolog", hook)
	add(c.Worker, "ailing", "--health-check", hook, "--health-interval", "1s")
	add(c.Worker, "drained")
	frozen, off := add(c.Worker, "frozen"), add(c.Worker, "off")

	must(t, os.WriteFile(broken, nil, 0o644))
	must(t, syscall.Mkfifo(filepath.Join(c.Work, "no-reader"), 0o600))
	stuck := c1.Submit("--on", "drained", "--output", "no-reader", "true")
	c1.AwaitState(stuck, model.Runs)
	c1.Submit("--on", "prolog", "true")
	c1.Must("worker", "drain", "drained")
	c1.Must("worker", "drain", "off")
	off.Stop()
	supervisor := frozen.SupervisorPID()
	must(t, syscall.Kill(supervisor, syscall.SIGSTOP))

	awaitFaulty := func(want string) {
		t.Helper()
		rig.Eventually(t, "the faults to be "+want, func() bool {
			var found []string
			for name, value := range scrape(sites["c1"]) {
				if fault, is := strings.CutPrefix(name, `xce_workers_faulty{fault="`); is && value != "0" {
					found = append(found, strings.TrimSuffix(fault, `"}`)+"="+value)
				}
			}
			slices.Sort(found)
			return strings.Join(found, " ") == want
		})
	}
	awaitFindings := func(want string) {
		t.Helper()
		rig.Eventually(t, "the findings to be "+want, func() bool {
			var checkup api.Checkup
			var found []string
			result := c1.Run("cluster", "check", "--json")
			must(t, json.Unmarshal([]byte(result.Stdout), &checkup))
			for _, finding := range checkup.Findings {
				if finding.Check != "disk" { // of this machine
					found = append(found, finding.Check+" "+finding.Node)
				}
			}
			return strings.Join(found, ", ") == want && result.Status == min(len(checkup.Findings), 1)
		})
	}
	awaitHealth := func(name string, status int, words string) {
		t.Helper()
		rig.Eventually(t, name+" to say "+words, func() bool {
			reply := sites[name].send("GET", "/healthz", "")
			return reply.status == status && strings.Contains(reply.body, words) && !strings.Contains(reply.body, "private")
		})
	}
	awaitFindings("hook ailing, hook prolog, stuck drained, tasks frozen")
	awaitFaulty("health_check=1 hook=1 launch=1 stuck_tasks=1")
	awaitHealth("prolog", http.StatusServiceUnavailable, "a prolog or epilog failed")
	awaitHealth("ailing", http.StatusServiceUnavailable, "its health check fails")
	awaitHealth("frozen", http.StatusServiceUnavailable, "its supervisor does not answer")
	awaitHealth("drained", http.StatusOK, "ok")
	awaitHealth("c1", http.StatusOK, "ok")

	must(t, os.Remove(broken))
	must(t, syscall.Kill(supervisor, syscall.SIGCONT))
	c1.Must("worker", "resume", "prolog")
	c1.Must("job", "kill", stuck)
	awaitFaulty("")
	awaitFindings("")
	for _, name := range []string{"prolog", "ailing", "frozen"} {
		awaitHealth(name, http.StatusOK, "ok")
	}

	c1.AwaitState(c1.Submit("--on", "frozen", "sh", "-c", "touch up; exec sleep 600"), model.Runs)
	rig.Eventually(t, "the job to start", func() bool { _, err := os.Stat(filepath.Join(c.Work, "up")); return err == nil })
	must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	rig.Eventually(t, "the loss to be counted", func() bool { return scrape(sites["c1"])["xce_worker_losses_total"] != "0" })
}
