//go:build full

package host

import (
	"strconv"
	"strings"
	"testing"
)

func TestAJobInheritsNoPriorityFromTheAgent(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil)
	// Only with CAP_SYS_RESOURCE could the score be negative, as it would be to protect the agent.
	s.addWorker(strings.Fields("nice -n -5 choom -n 321 -- ionice -c 2 -n 0"))
	s.addWorker(strings.Fields("nice -n 7 ionice -c 3"))
	on := func(host string) string {
		return s.output(s.sh(`cat /proc/self/oom_score_adj; nice; ionice`, "--on", host))
	}
	plain := on("w1")
	s.want("a job under an agent of high priority", on("w2"), plain)
	s.want("a job under an agent of low priority", on("w3"), plain)
	s.want("the agent's own score", s.read("/proc/"+strconv.Itoa(s.Node("w2").PID())+"/oom_score_adj"), "321")
}
