package integration

import (
	"path/filepath"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
)

func TestPolicyForJobsThatNameNoMemory(t *testing.T) {
	s := newPolicySite(t, "h1", "--slots 8 --mem 16G")
	bin := t.TempDir()
	s.Must("slurm", "install", bin)
	slurm := func(s policySite, name string, args ...string) string {
		cmd := s.Command(args...)
		cmd.Path, cmd.Args[0] = filepath.Join(bin, name), name
		output, err := cmd.Output()
		if err != nil {
			s.t.Fatalf("%s %v: %v", name, args, err)
		}
		return strings.TrimSpace(string(output))
	}

	s.step("a default for each slot", func(s policySite) {
		s.Apply("queues: [{name: normal, default_mem_per_slot: 1G, max_mem: 3G}]")
		s.prints("queue show normal", "Default memory: 1.00 GB for each slot")
		s.prints("queue show normal --json", `"default_mem_per_slot": 1073741824`)
		s.prints("config show --json", `"default_mem_per_slot": 1073741824`)
		if page := slurm(s, "scontrol", "show", "partition", "normal"); !strings.Contains(page, "DefMemPerCPU=1024 MaxMemPerNode=3072") {
			s.t.Errorf("scontrol shows\n%s", page)
		}
		id := s.sleeper("--hold --slots 2")
		for _, step := range [][2]string{{"--name two", "2.00"}, {"--slots 8", "3.00"}, {"--slots 1", "1.00"}, {"--mem 1G", "1.00"}, {"--slots 2", "1.00"}, {"--mem 0", "2.00"}} {
			s.Must(append([]string{"job", "modify", id}, strings.Fields(step[0])...)...)
			s.prints("job show "+id, "Memory: "+step[1]+" GB")
		}
		s.running("--tasks 2 --slots 2")
		s.prints("worker show h1", "Memory: 4.00 GB of")
	})

	s.step("max_mem", func(s policySite) {
		s.Apply("queues: [{name: normal, max_mem: 32G}]")
		s.prints("job show "+s.running(""), "Memory cap: 32.00 GB")
		id := slurm(s, "sbatch", "--parsable", "--mem=0", "--wrap", "sleep 600")
		if job := s.AwaitState(id, model.Runs); job.Use == nil || job.Use.Mem != 16<<30 { // all that the host has
			s.t.Errorf("with --mem=0 it has %+v", job.Use)
		}
	})

	s.step("a limit", func(s policySite) {
		second := s.sleeper("--hold")
		s.Apply("limits: [{name: m, per: [user], max: {mem: 5G}}]")
		first := s.running("--slots 2")
		s.prints("job show "+first, "Memory cap: 4.00 GB")
		s.Must("job", "release", second)
		s.waits(second, "limit", "uses 4.00 GB of 5.00 GB", "needs 2.00 GB", "--mem")
		var limit api.Limit
		if s.JSON(&limit, "limit", "show", "m"); len(limit.Usage) != 1 || limit.Usage[0].Accounted != 4<<30 {
			s.t.Errorf("the limit has %+v", limit.Usage)
		}
		s.end(first)
		s.AwaitState(second, model.Runs)
	})
}
