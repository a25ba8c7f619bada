//go:build full

package host

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestAHostThatLacksTheHomesDoesNotEatTheQueue(t *testing.T) {
	s := newSite(t)
	homes, home := s.mkdir("homes"), s.mkdir("homes/ann")
	w1 := s.addWorker(rig.Without(homes))
	s.addWorker(nil)
	ann := s.in(s.WithDir(home)).as(nobodyUID)
	id := ann.sh(`echo $XCE_ATTEMPT@$XCE_HOST >>starts`, "--array", "1-300", "--output", os.DevNull)
	s.want("the elements that are DONE", s.AwaitEnd(id).Array.Done, int64(300))
	starts := strings.Fields(s.read(home + "/starts"))
	s.want("their starts", fmt.Sprint(len(starts), slices.Compact(starts)), "300 [1@w2]")
	s.wantIn("worker show", s.Must("worker", "show", "w1"), home)
	s.wantFinding("w1", home)

	// A job's retries are all still its own.
	s.want("the attempt", s.wantEnd(ann.sh(`[ $XCE_ATTEMPT = 2 ]`, "--retries", "1"), "").Attempt, int32(2))
	// One user's failures must not take the host from the others.
	s.wantEnd(s.as(daemonUID).Submit("--on", "w1", "true"), "")

	s.mkdir(w1.Path(home))
	s.wantEnd(ann.Submit("--on", "w1", "true"), "")
}

func TestNoUserCanTakeAHostFromTheOthers(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil)
	s.addWorker(nil)
	user := s.as(nobodyUID)
	// These fail on w1 alone, as if the host were at fault.
	s.mkdir("w2")
	s.AwaitEnd(user.Submit("--array", "1-200", "--output", "%h/out", "true"))
	// These would fail anywhere.
	s.AwaitEnd(user.Submit("--array", "1-50", "--on", "w1", "--output", "/dev/full/out", "true"))
	s.AwaitEnd(user.script("true", "--array", "1-50", "--on", "w1", "--output", os.DevNull, "--ulimit", "as=1K", "--ulimit", "nofile=0", "--ulimit", "nproc=0"))
	s.AwaitEnd(user.script("true", "--array", "1-50", "--on", "w1", "--output", os.DevNull, "--mem", "4K"))
	s.want("the worker's state", s.ShowWorker("w1").State, model.WorkerOK)
	s.as(daemonUID).wantControl("w1")
}
