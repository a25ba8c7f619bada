//go:build full

package slurm

import (
	"slices"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/integration/rig"
)

func TestUseOutlastsAFailoverAndIsUnknownOnASilentHost(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	controllers := c.Controllers(3)
	worker, leader := c.Worker("n1"), c.Leader()
	user := controllers[slices.IndexFunc(controllers, func(n *rig.Node) bool { return n != leader })]
	id := user.Submit("sh", "-c", holding("100M")+"{ head -c1 >/dev/null; sleep 1; }; "+ticking)
	var job api.Job
	measured := func() bool { job = user.Job(id); return job.MemNow != nil && job.PeakMem >= 100*megabyte }
	rig.Eventually(t, "the job's figures", measured)

	before := job.CPUTime
	leader.Kill()
	rig.Eventually(t, "its figures at the next leader", func() bool { return measured() && job.CPUTime > before })

	worker.Kill()
	rig.Eventually(t, "its figures to go stale", func() bool { return !measured() })
	if page := user.Must("job", "show", id); !strings.Contains(page, "at least") || !slices.Equal(job.Use.Unmeasured, []string{"n1"}) {
		t.Errorf("job show says:\n%s", page)
	}
	worker.Start()
	rig.Eventually(t, "its figures from the next agent", measured)
}
