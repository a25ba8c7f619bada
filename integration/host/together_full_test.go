//go:build full

package host

import (
	"os"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestWorkGetsDoneThroughEveryFaultAtOnce(t *testing.T) {
	s := newSite(t)
	server, disk, homes, home := s.FileServer(), s.Disk(), s.mkdir("homes"), s.mkdir("homes/ann")
	w1 := s.addSmallWorker(rig.Bounds{Mem: 1 << 30, Pids: 1000}, "--slots", "32")
	s.addWorker(nil, "--data-dir", disk.Dir+"/data")
	s.addWorker(rig.Without(homes))
	before := daemons(w1)
	ann, bob := s.in(s.WithDir(home)).as(nobodyUID), s.as(daemonUID)
	hung := bob.submitHeld(s.hungLaunches(server), "--on", "w1", "--array", "1-3")

	server.Hang(rig.Unkillable)
	s.control("release", hung)
	s.awaitAllStuck(3 * len(hung))
	hoarder := bob.sh(hoards, "--on", "w1")
	s.awaitFile(hoarder + ".refused")
	disk.Freeze()
	hog := bob.sh(fills(1000), "--on", "w1")
	work := ann.script(`sleep 0.2; mktemp && echo $XCE_ARRAY_INDEX@$XCE_ATTEMPT >>done`, "--array", "1-100", "--mem", "20M", "--output", os.DevNull)

	s.want("the elements that are DONE", s.AwaitEnd(work).Array.Done, int64(100))
	runs := slices.Sorted(strings.FieldsSeq(s.read(home + "/done")))
	s.want("their runs", len(runs), 100)
	s.want("their first attempts", strings.Count(strings.Join(slices.Compact(runs), " "), "@1"), 100)
	s.wantEnd(hog, model.OutOfMemory)
	s.Must("job", "kill", hoarder)
	s.wantEnd(hoarder, model.Killed)
	s.want("the daemons", daemons(w1), before)

	server.Heal()
	disk.Thaw()
	for _, id := range hung {
		s.wantEnd(id, "")
	}
	s.wantControl("w2")
}
