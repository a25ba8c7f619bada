package integration

import (
	"slices"
	"strings"
	"testing"

	"xce/integration/rig"
)

// A rank in the shell's words, since make test has no MPI.
const pmiRank = `
	pmi() { echo "cmd=$*" >&7; read -r reply <&7; }
	[ "$PMI_RANK" = "$1" ] && exit 0
	pmi init pmi_version=1 pmi_subversion=1
	pmi put key=k$PMI_RANK value=$XCE_HOST
	pmi barrier_in
	[ "$PMI_RANK" = "$2" ] && pmi abort exitcode=7
	pmi get key=k$(( (PMI_RANK + 2) % PMI_SIZE ))
	echo $PMI_RANK ${reply##*=}
	pmi barrier_in
	pmi finalize`

func TestTasksMeetByPMI(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1 := c.Controller("c1")
	c.Worker("w1", "--slots", "2")
	c.Worker("w2", "--slots", "2")
	run := func(absent, aborts string) []string {
		return []string{"job", "run", "--tasks", "4", "--each-task", "--keep-going", "sh", "-c", pmiRank, "sh", absent, aborts}
	}
	if got := strings.Join(slices.Sorted(strings.SplitSeq(c1.Must(run("", "")...), "\n")), ","); got != "0 w2,1 w2,2 w1,3 w1" {
		t.Errorf("the ranks got %q", got)
	}
	c1.Refused(7, "rank 3 aborted", run("", "3")...)
	c1.Refused(1, "rank 2 ended without", run("2", "")...)

	// No task on the second host ever speaks.
	c1.Refused(1, "rank 1 ended without", "job", "run", "--hosts", "2", "--each-task", "sh", "-c", pmiRank, "sh", "1")
}
