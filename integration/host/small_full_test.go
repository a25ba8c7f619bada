//go:build full

package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// smallHost returns the prefix that starts an agent on a host of that size.
func (s *site) smallHost(bounds rig.Bounds) []string {
	s.t.Helper()
	if slices.Contains(strings.Fields(s.read("/proc/cmdline")), inRootCgroup) {
		return nil
	}
	return s.SmallHost(bounds).Enter()
}

// addSmallWorker starts a worker on a host of that size, where everything must be enforced.
func (s *site) addSmallWorker(bounds rig.Bounds, flags ...string) *rig.Node {
	s.t.Helper()
	worker := s.addWorker(s.smallHost(bounds), flags...)
	if missing := s.ShowWorker(worker.Name).NotEnforced; len(missing) > 0 {
		s.t.Fatalf("%s does not enforce %v", worker.Name, missing)
	}
	return worker
}

func TestOfferIsWhatTheAgentsCgroupAllows(t *testing.T) {
	s := newSite(t)
	prefix := s.smallHost(rig.Bounds{Mem: 1 << 30, Cores: 1})
	w1 := s.Add(rig.Spec{Name: "w1", Worker: true, DefaultSlots: true, Prefix: prefix})
	offer := s.ShowWorker("w1").Resources
	s.want("the slots", offer[model.Slots].Total, int64(1))
	mem := offer["mem"].Total
	if mem < 600<<20 || mem > 1000<<20 {
		t.Fatalf("a host of 1 GB offers %d MB", mem>>20)
	}

	// A job can really have all that is offered.
	before := daemons(w1)
	s.wantEnd(s.sh(fills(int(mem>>20)-20), "--mem", fmt.Sprint(mem>>20, "M")), "")
	s.want("the daemons", daemons(w1), before)
	s.want("why a larger job waits", s.Why(s.Submit("--mem", "1G", "true")).Reason, "no-such-host")
}

func TestFreezeHoldsAJobThatSIGCONTWouldWake(t *testing.T) {
	s := newSite(t)
	s.addSmallWorker(rig.Bounds{Mem: 1 << 30})
	id := s.sh(`echo $$ >pid; while :; do echo >>ticks; sleep 0.05; done`)
	pid := s.awaitPID("pid")
	ticks := func() int { text, _ := os.ReadFile(s.path("ticks")); return len(text) }
	meanwhile := func() int {
		before := ticks()
		s.wantEnd(s.Submit("sleep", "0.5"), "")
		return ticks() - before
	}

	s.Must("job", "stop", id)
	rig.Eventually(t, "the job to be frozen", func() bool { return meanwhile() == 0 })
	s.check(syscall.Kill(pid, syscall.SIGCONT))
	s.want("the ticks of a frozen job", meanwhile(), 0)
	s.Must("job", "resume", id)
	rig.Eventually(t, "the job to go on", func() bool { return meanwhile() > 0 })
	s.Must("job", "stop", id)
	s.wantKill(id, pid)
}
