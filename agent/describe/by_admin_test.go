package describe

import (
	"testing"

	"xce/fsm/model"
)

func TestAJobSaysThatAnAdminHasHeldOrStoppedIt(t *testing.T) {
	c := newestCluster(t)
	c.submit("1-3")
	c.control(model.ActionHold, "1_2")
	c.schedule()
	c.control(model.ActionStop, "1_1")
	wantJSON(t, c.show("1_1"), `"by_admin":true`, "an admin has stopped it")
	wantJSON(t, c.show("1_2"), `"by_admin":true`, "an admin has held it")
	wantJSON(t, c.show("1"), `"by_admin":true`)
	c.control(model.ActionResume, "1")
	c.control(model.ActionKill, "1_2")
	for _, id := range []string{"1", "1_1", "1_2", "1_3"} {
		if c.show(id).ByAdmin {
			t.Errorf("job %s is still marked", id)
		}
	}
}
