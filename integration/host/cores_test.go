package host

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/topology"
)

// showCPUs is a command that prints its own affinity.
const showCPUs = `awk '/^Cpus_allowed_list/ {print $2}' /proc/self/status`

func (s *site) cpusOf(pid int) topology.Set {
	s.t.Helper()
	return s.parseCPUs(procfs.ProcessField(pid, "status", "Cpus_allowed_list:"))
}

func (s *site) parseCPUs(list string) topology.Set {
	s.t.Helper()
	cpus, err := topology.Parse(list)
	s.check(err)
	return cpus
}

func TestNprocIsAJobsSlots(t *testing.T) {
	s, all := newSite(t), fmt.Sprint(runtime.NumCPU())
	s.addWorker(nil, "--slots", all)
	s.addWorker(nil, "--slots", fmt.Sprint(runtime.NumCPU()+1))
	s.addWorker(nil, "--slots", all, "--cpu-bind", "none")
	for options, want := range map[string]string{
		"--on w1": "1", "--on w1 --slots " + all: all, "--on w1 --cpu-bind none": all,
		"--on w2": all,
		"--on w3": all, "--on w3 --cpu-bind cores": "1",
	} {
		id := s.sh("unset OMP_NUM_THREADS; nproc", strings.Fields(options)...)
		s.want("nproc with "+options, s.output(id), want)
	}
}
