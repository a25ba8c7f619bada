package describe

import (
	"testing"

	"xce/fsm/model"
)

func TestAJobSaysWhoKilledIt(t *testing.T) {
	c := newestCluster(t)
	c.submit("1-3")
	c.control(model.ActionHold, "1_2")
	c.schedule()
	c.control(model.ActionKill, "1_1", "1_2")
	c.exit("1_1", 143)
	c.exit("1_3", 1)
	for id, killed := range map[string]bool{"1_1": true, "1_2": true, "1_3": false, "1": false} {
		if job := c.show(id); (job.KilledBy != "") != killed || killed && job.Detail != "by "+job.KilledBy {
			t.Errorf("job %s was killed by %q, with the detail %q", id, job.KilledBy, job.Detail)
		}
	}
}
