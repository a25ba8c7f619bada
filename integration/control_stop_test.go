package integration

import (
	"testing"

	"xce/fsm/model"
)

func TestAJobThatItsOwnerStopsTimesOutAndFreesItsLicence(t *testing.T) {
	f := newFarm(t, 1)
	f.Apply("resources: {vcs: 1}")
	holder := f.sh("echo $$ >>pids; exec sleep 600", "--resource", "vcs=1", "--time", "1h")
	f.awaitWords("pids", 1)
	next := f.Submit("--resource", "vcs=1", "true")
	f.Must("job", "stop", holder)
	f.Must("job", "modify", holder, "--time", "1s") // only now, so that it cannot end before the stop
	f.wantEnd(holder, model.Timeout)
	f.wantEnd(next, "")
}
