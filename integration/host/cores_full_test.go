//go:build full

package host

import (
	"fmt"
	"strings"
	"testing"

	"xce/agent/supervisor/topology"
	"xce/fsm/model"
	"xce/integration/rig"
)

// onTwoThreads is the prefix that leaves an agent two threads, of different cores.
func onTwoThreads(t *testing.T) (prefix []string, both topology.Set) {
	cores := topology.Read("/").Cores
	if len(cores) < 2 {
		t.Fatal("this test needs two cores")
	}
	both = topology.SetOf(cores[0].Threads[0], cores[1].Threads[0])
	return []string{"taskset", "-c", both.String()}, both
}

func (s *site) wantApart(when string, both topology.Set, a, b int) {
	s.t.Helper()
	if one, other := s.cpusOf(a), s.cpusOf(b); one.Len() != 1 || other != both.Without(one) {
		s.t.Errorf("%s: two jobs have the CPUs %s and %s, of %s", when, one, other, both)
	}
}

// widens is a command that tries to take some CPUs, and prints those that it has then.
func widens(to topology.Set) string { return "taskset -c " + to.String() + " " + showCPUs }

func TestCoresCannotBeLeft(t *testing.T) {
	s := newSite(t)
	prefix, both := onTwoThreads(t)
	hook := s.path("prolog")
	rig.WriteProgram(t, hook, []byte("#!/bin/sh\n"+showCPUs+" >"+s.path("hook")+"\n"))
	w := s.addWorker(prefix, "--slots", "2", "--prolog", hook)
	s.want("what is not enforced", fmt.Sprint(s.ShowWorker("w1").NotEnforced), "[]")
	_, pid := s.startIdler()
	for _, options := range [][]string{nil, nil, {"--mem", "64M"}} { // the second has the first's groups
		s.want("the CPUs of a job that asks for all", s.output(s.sh(widens(both), options...)), both.Without(s.cpusOf(pid)).String())
	}
	s.want("the CPUs of a job that is not bound", s.output(s.sh(showCPUs, "--cpu-bind", "none")), both.String())
	s.want("the prolog's CPUs", s.read("hook"), both.String())
	s.want("the agent's CPUs", s.cpusOf(w.PID()), both)
}

func TestCoresThroughRestarts(t *testing.T) {
	s := newSite(t)
	prefix, both := onTwoThreads(t)
	w := s.addWorker(prefix, "--slots", "2")
	restart := func(slots string) {
		w.Flags = append(w.Flags, "--slots", slots)
		w.Restart()
		w.AwaitReady()
	}
	first, firstPID := s.startIdler()
	restart("2")
	_, second := s.startIdler()
	s.wantApart("after a restart", both, firstPID, second)

	restart("3")
	_, third := s.startIdler()
	s.want("the CPUs of an old job, with more slots than threads", s.cpusOf(second), both)
	s.want("those of a new one", s.cpusOf(third), both)

	restart("2")
	s.wantKill(first, firstPID)
	rig.Eventually(t, "the last job to be confined", func() bool { return s.cpusOf(third).Len() == 1 })
	s.wantApart("with fewer slots again", both, second, third)
}

func TestCoresThroughPreemption(t *testing.T) { testPreemption(newSite(t), 0) }

func TestCoresWithoutRoot(t *testing.T) {
	const uid = 61001
	s := newSite(t)
	testPreemption(s.in(s.WithUser(uid)), uid)
	s.wantIn("what is not enforced", fmt.Sprint(s.ShowWorker("w1").NotEnforced), "confinement to cores")
}

const preempting = "settings: {kill_grace: 1s, trust_worker_root: true}\n" +
	"queues: [{name: normal}, {name: low, priority: -1}, {name: urgent, priority: 1, preempts: [low]}]"

func testPreemption(s *site, uid int) {
	prefix, both := onTwoThreads(s.t)
	s.Node("c1").Apply(preempting)
	s.Add(rig.Spec{Name: "w1", Worker: true, Prefix: prefix, UID: uid, Flags: []string{"--slots", "2"}})
	victim, victimPID := s.startIdler("--queue", "low")
	other, otherPID := s.startIdler("--queue", "normal")
	had := s.cpusOf(victimPID)

	s.Must("job", "stop", victim)
	s.AwaitState(victim, model.Susp)
	s.Must("job", "resume", victim)
	s.AwaitState(victim, model.Runs)
	s.want("the CPUs of a job that was stopped", s.cpusOf(victimPID), had)

	_, urgentPID := s.startIdler("--queue", "urgent")
	s.want("the preemptor's CPUs", s.cpusOf(urgentPID), had)
	s.wantKill(other, otherPID)
	rig.Eventually(s.t, "the victim to move", func() bool { return s.cpusOf(victimPID) != had })
	s.wantApart("once the victim has resumed", both, victimPID, urgentPID)
}

// Open MPI binds its ranks from the first core that it may use.
func TestTwoMpirunsHaveTheirOwnCores(t *testing.T) { testTwoMpiruns(t, nil) }

func TestTwoMpirunsWithoutCpusets(t *testing.T) { testTwoMpiruns(t, rig.Without("/sys/fs/cgroup")) }

func testTwoMpiruns(t *testing.T, surroundings []string) {
	s := newSite(t)
	prefix, both := onTwoThreads(t)
	s.addWorker(append(surroundings, prefix...), "--slots", "2")
	rig.WriteProgram(t, s.path("rank"), []byte("#!/bin/sh\n"+idles+"\n"))
	var pids []int
	for range 2 { // in a network namespace, since mpirun listens on every address
		id := s.Submit("unshare", "--net", "sh", "-c", "ip link set lo up && HWLOC_COMPONENTS=-gl exec mpirun.openmpi --allow-run-as-root -n 1 ./rank")
		pids = append(pids, s.awaitPID(id+".pid"))
	}
	s.wantApart("under mpirun", both, pids[0], pids[1])
}

func TestCoresOfStepsThatRunTogether(t *testing.T) {
	s := newSite(t).withSlurm()
	prefix, both := onTwoThreads(t)
	s.addWorker(prefix, "--slots", "2")
	s.script(`for step in a b; do srun -n1 --exact sh -c "echo \$\$ >$step; exec sleep 600" & done; wait`, "--slots", "2")
	s.wantApart("as steps", both, s.awaitPID("a"), s.awaitPID("b"))
}

func TestCoresOfEachTask(t *testing.T) {
	s := newSite(t).withSlurm()
	prefix, both := onTwoThreads(t)
	s.addWorker(prefix, "--slots", "2")
	s.output(s.sh(showCPUs+" >$XCE_RANK", "--tasks", "2", "--each-task"))
	s.want("the tasks' CPUs", s.read("0")+" "+s.read("1"), strings.Trim(fmt.Sprint(both.IDs()), "[]"))
	s.wantIn("a verbose binding", s.shell("srun -n2 --cpu-bind=verbose,threads true 2>&1"),
		"cpu-bind=MASK - w1, task  1  1: mask "+topology.SetOf(both.IDs()[1]).Mask()+" set")
}
