//go:build full

package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// The machine has cgroup v2. Its nodes have the threads 0-3 and 4-7, and its cores 0-1, 2-3 and so on.
func TestOnTwoNUMANodes(t *testing.T) {
	if os.Getenv("XCE_TEST_GUEST") == "" {
		bootTwoNodes(t)
		return
	}
	s := newSite(t).withSlurm()
	s.Apply(preempting)
	all := s.Add(rig.Spec{Name: "w1", Worker: true, DefaultSlots: true, Prefix: s.delegated()})
	s.want("sinfo", s.shell("sinfo -h -N -n w1 -p normal -o '%c %z'"), "8 2:2:2")
	s.want("what is not enforced", fmt.Sprint(s.ShowWorker("w1").NotEnforced), "[]")
	s.checkChoices()
	s.checkBindings()
	s.checkMove()

	s.check(os.WriteFile("/sys/devices/system/cpu/cpu1/online", []byte("0"), 0))
	s.want("two slots once a CPU has gone offline", s.output(s.sh(showCPUs, "--slots", "2")), "2-3")
	all.Stop()
	all.StopSupervisor()
	w := s.Add(rig.Spec{Name: "w2", Worker: true, DefaultSlots: true, Prefix: append(s.delegated(), "taskset", "-c", "1-5")})
	s.want("sinfo for a part of the machine", s.shell("sinfo -h -N -n w2 -p normal -o %c"), "4")
	s.want("a job there", s.output(s.sh("taskset -c 0-7 "+showCPUs, "--on", "w2")), "2")
	s.want("a job there that is not bound", s.output(s.sh(showCPUs, "--on", "w2", "--cpu-bind", "none")), "2-5")
	s.want("that agent's CPUs", s.cpusOf(w.PID()).String(), "2-5")
}

// delegated is the prefix that gives an agent a cgroup with every controller, as systemd would.
func (s *site) delegated() []string {
	return s.SmallHost(rig.Bounds{}).Enter()
}

func (s *site) checkChoices() {
	var ids []string
	for _, c := range []struct{ slots, want string }{{"1", "0"}, {"4", "4-7"}, {"1", "2"}, {"2", "1,3"}} {
		id, pid := s.startIdler("--slots", c.slots)
		s.want("the CPUs of a job of "+c.slots, s.cpusOf(pid).String(), c.want)
		ids = append(ids, id)
	}
	s.control("kill", ids)
	s.AwaitIdle()
}

func (s *site) checkBindings() {
	rig.WriteProgram(s.t, s.path("cpus"), []byte("#!/bin/sh\necho $SLURM_PROCID:$("+showCPUs+")\n"))
	rig.WriteProgram(s.t, s.path("mems"), []byte("#!/bin/sh\necho $SLURM_PROCID:$(awk 'NR == 1 {print $2}' /proc/self/numa_maps)\n"))
	sorted := func(text string) string { return strings.Join(slices.Sorted(strings.FieldsSeq(text)), " ") }
	script, want := "#!/bin/sh\n", []string{}
	for _, c := range [][2]string{
		{"-n1 ./cpus", "0:0-7"},
		{"-n2 -c4 ./cpus", "0:0-3 1:4-7"},
		{"-n2 --cpu-bind=cores ./cpus", "0:0-1 1:2-3"},
		{"-n2 --cpu-bind=sockets --mem-bind=local ./mems", "0:bind:0 1:bind:1"},
		{"-n2 --cpu-bind=map_cpu:6,1 ./cpus", "0:6 1:1"},
		{"-n1 --mem-bind=prefer,map_mem:1 ./mems", "0:prefer:1"},
		{"-n2 -c2 --hint=nomultithread ./cpus", "0:0,2 1:4,6"},
		{"-n2 --ntasks-per-core=1 ./cpus", "0:0-1 1:2-3"},
	} {
		script += fmt.Sprintf("echo %s = $(srun %[1]s 2>&1 | sort)\n", c[0])
		want = append(want, c[0]+" = "+c[1])
	}
	id := s.WithStdin(script).WithShell(`sbatch --parsable -n8 -o bindings; exit $?`).Must()
	s.wantEnd(id, "")
	s.want("steps of a job that has the host", s.read("bindings"), strings.Join(want, "\n"))
	s.want("a job with one thread of each core", sorted(s.shell("srun -n2 --threads-per-core=1 ./cpus")), "0:0 1:2")
	s.wantIn("a step outside its job", s.shell("srun -n1 --cpu-bind=map_cpu:7 true 2>&1 || true"), "CPU binding outside of the job's allocation")
}

// checkMove has a job resume on the other node, with a process that has bound itself.
func (s *site) checkMove() {
	victim, pid := s.startIdler("--queue", "low", "--slots", "4")
	s.shell(fmt.Sprint("taskset -p -c 2-3 ", pid))
	other, otherPID := s.startIdler("--queue", "normal", "--slots", "4")
	urgent, urgentPID := s.startIdler("--queue", "urgent", "--slots", "4")
	s.want("the preemptor's CPUs", s.cpusOf(urgentPID).String(), "0-3")
	s.wantKill(other, otherPID)
	s.AwaitState(victim, model.Runs)
	rig.Eventually(s.t, "the victim to be on the other node's second core", func() bool { return s.cpusOf(pid).String() == "6-7" })
	s.want("its next step", s.Must("job", "exec", "--job", victim, "sh", "-c", widens(s.parseCPUs("0-7"))), "4-7")
	s.control("kill", []string{victim, urgent})
	s.AwaitIdle()
}

// bootTwoNodes runs TestOnTwoNUMANodes again, inside the machine.
func bootTwoNodes(t *testing.T) {
	image := guestImage(t, "-test.run '^TestOnTwoNUMANodes$'")
	// With a thread for each of the eight CPUs, a busy machine would leave them spinning on each other's locks.
	boot(t, image, "", "-accel", "tcg,thread=single", "-m", "1G", "-smp", "8,sockets=2,cores=2,threads=2",
		"-object", "memory-backend-ram,id=a,size=512M", "-numa", "node,cpus=0-3,memdev=a",
		"-object", "memory-backend-ram,id=b,size=512M", "-numa", "node,cpus=4-7,memdev=b")
}
