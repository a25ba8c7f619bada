package host

import (
	"strings"
	"testing"

	"xce/integration/rig"
)

// showLimits prints the soft limits on open files, the stack in KB and core files.
const showLimits = `echo $(ulimit -Sn) $(ulimit -Ss) $(ulimit -Sc)`

func TestAJobHasTheUlimitsOfTheShellThatLaunchedIt(t *testing.T) {
	s := newSite(t).withSlurm()
	s.addWorker(rig.Shell("ulimit -Sn 300 && ulimit -Hn 900 && ulimit -Ss 4096 && ulimit -Sc 0"))
	const mine = "ulimit -Sn 500; ulimit -Ss 65536; ulimit -Sc 8; "
	const show, sbatch = " sh -c '" + showLimits + "'", "sbatch --quiet --wait --output out "
	for _, c := range []struct{ script, want string }{
		{"xce job run" + show, "500 65536 8"},
		{"xce job wait $(xce job submit --quiet --output out" + show + ") >/dev/null && cat out", "500 65536 8"},
		{"ulimit -Sn 1000; xce job run" + show, "900 65536 8"}, // the host's hard limit
		{"xce job run --ulimit nofile=400 --ulimit stack=unlimited" + show, "400 unlimited 8"},
		{"srun" + show, "500 65536 8"},
		{"srun --propagate=NONE" + show, "300 4096 0"},
		{"srun --propagate=STACK" + show, "300 65536 0"},
		{sbatch + "--propagate=NOFILE,CORE --wrap '" + showLimits + "' >/dev/null && cat out", "500 4096 8"},
		{sbatch + `--wrap 'ulimit -Ss unlimited; srun sh -c "ulimit -Ss"' >/dev/null && cat out`, "unlimited"},
		{`xce job run sh -c 'ulimit -Sn 200; xce job exec sh -c "ulimit -Sn"'`, "200"},
	} {
		s.want(c.script, s.shell(mine+c.script), c.want)
	}

	result := s.Run("job", "run", "--ulimit", "nofile=1000", "sh", "-c", "ulimit -Sn")
	s.want("a limit above the host's", strings.TrimSpace(result.Stdout), "900")
	s.wantIn("its standard error", strings.ToLower(result.Stderr), "nofile")
}

func TestTightUlimitsBindOnlyTheirOwnJob(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil, "--slots", "1")
	const all = `grep -v locks /proc/self/limits` // without cgroups, that limit marks a task's processes
	before := s.Must("job", "run", "sh", "-c", all)
	for _, limit := range []string{"nofile=0", "nofile=4", "fsize=0", "as=1K", "data=1K", "stack=1K", "nproc=0", "cpu=1"} {
		s.AwaitEnd(s.script("true", "--ulimit", limit)) // well or badly
		s.want("the limits after a job with "+limit, s.Must("job", "run", "sh", "-c", all), before)
	}
	s.want("the worker's reason", s.ShowWorker("w1").Reason, "")
}
