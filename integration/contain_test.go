package integration

import (
	"strings"
	"testing"

	"xce/fsm/model"
)

// holds is a command that fills a buffer of the given size.
func holds(size string) string {
	return "dd if=/dev/zero of=/dev/null count=1 iflag=fullblock bs=" + size
}

func TestContainmentMeasuresPeakMemoryAndCPUTime(t *testing.T) {
	f := newFarm(t, 1)
	// The loop goes by the time that the kernel has measured for it. A limit from
	// ulimit goes by sampled ticks, which on a busy host come to more.
	spin := `while read -r stat < /proc/self/stat; set -- $stat; [ $((${14} + ${15})) -lt 100 ]; do :; done`
	busy := f.sh(holds("64M") + "; " + spin)
	idle := f.Submit("sleep", "1")
	if job := f.wantEnd(busy, ""); job.PeakMem < 64<<20 || job.PeakMem > 128<<20 || job.CPUTime < 0.9 || job.CPUTime > job.RunTime+0.1 {
		t.Errorf("the busy job used %d bytes and %vs in %vs", job.PeakMem, job.CPUTime, job.RunTime)
	}
	if job := f.wantEnd(idle, ""); job.PeakMem > 48<<20 || job.CPUTime > 0.5 {
		t.Errorf("the idle job used %d bytes and %vs", job.PeakMem, job.CPUTime)
	}
	if page := f.Must("job", "show", busy); !strings.Contains(page, "Peak memory") || !strings.Contains(page, "CPU time") {
		t.Errorf("job show says:\n%s", page)
	}
}

func TestContainmentKeepsTheTimeLimitWithoutAnAgent(t *testing.T) {
	f := newFarm(t, 1)
	id := f.sh(leavesChildren+"wait", "--time", "4s")
	f.awaitWords("pids", 3)
	f.workers[0].Kill()
	f.awaitGone("pids")
	f.workers[0].Start()
	f.wantEnd(id, model.Timeout)
}
