package host

import (
	"strings"
	"testing"

	"xce/integration/rig"
)

// surroundings prints what a process would have from its parent, unless someone took care.
const surroundings = `umask; printenv AGENTS_OWN; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status`

func TestAJobInheritsNothingFromTheAgent(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil)
	s.addWorker(rig.Shell(`umask 077 && export AGENTS_OWN=1 && trap '' HUP USR1 QUIT && exec 7</dev/null`))
	on := func(host string) string { return s.output(s.sh(surroundings, "--on", host)) }
	got := on("w2")
	s.want("a job's surroundings", got, on("w1"))
	s.want("the signal masks that are empty", strings.Count(got, "\t0000000000000000"), 2)
}
