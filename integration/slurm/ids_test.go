package slurm

import (
	"testing"

	"xce/integration/rig"
)

func TestElementIDsAndSingletons(t *testing.T) {
	t.Parallel()
	s := newSite(t, "4", "n1")
	want := func(line, want string) {
		t.Helper()
		if got := s.output(line); got != want {
			t.Errorf("%s\ngot  %q\nwant %q", line, got, want)
		}
	}
	want(`sbatch --parsable -H -a 1-3 -o out.%a --wrap 'echo $SLURM_JOB_ID; exit $((SLURM_ARRAY_TASK_ID == 2))'
		sbatch --parsable -d afterok:2 --wrap true; sbatch --parsable -d afterok:3 --wrap true`, "1\n4\n5")
	want(`$XCE job release 3 >/dev/null; $XCE job wait 3 5 2>/dev/null; $XCE job logs 3; squeue -h -r -o %i -S i`, "3\n1_1\n1_3\n4")
	want(`$XCE job release 1 >/dev/null; $XCE job wait 1 2>/dev/null; $XCE job wait 2 4 && cat out.1 out.3`, "2\n1")
	want(`$XCE events --job 2 --json | grep -o '"1_[0-9]"' | sort -u`, `"1_1"`)

	// Each fails if another holds the folder.
	want(`sbatch --parsable -H -J s --wrap true
		for i in 1 2 3 4; do sbatch -J s -d singleton --wrap 'mkdir turn && srun true && rmdir turn' >/dev/null & done; wait
		squeue -h -j 7,8,9,10 -o %r | uniq; $XCE job why 9 | grep -o 'singleton (job 6'`, "6\nDependency\nsingleton (job 6")
	want(`scancel 6; $XCE job wait 7 8 9 10 && $XCE sim record r --since 1h --for 0s --anonymize >/dev/null 2>&1 && $XCE sim replay r >/dev/null`, "")

	s.Apply("settings: {keep_finished: 1s}")
	rig.Eventually(t, "the records expire", func() bool { return len(s.Jobs("--all")) == 0 })
	want(`for id in 2 3 10000000001 10000000002; do $XCE job wait $id 2>/dev/null; echo $?; done`, "0\n1\n0\n1")
}
