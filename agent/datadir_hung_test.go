package agent

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

// hangRecord makes the next write of the record wait until release, and then fail.
func hangRecord(t *testing.T, dir string) (release func()) {
	draft := filepath.Join(dir, recordFile+".new")
	eventually(t, "no write is under way", func() bool { return syscall.Mkfifo(draft, 0o600) == nil })
	release = func() {
		if reader, err := os.OpenFile(draft, os.O_RDWR, 0); err == nil {
			t.Cleanup(func() { _ = reader.Close() })
		}
	}
	t.Cleanup(release)
	return release
}

func TestHungWriteOfTheRecordHoldsUpNobody(t *testing.T) {
	dir := &dataDir{path: t.TempDir(), record: record{Name: "before"}}
	release := hangRecord(t, dir.path)
	rename := func(r *record) { r.Name = "lost" }
	wantError(t, dir.tryUpdate(time.Millisecond, rename), "the disk has not answered")
	first := dir.writing
	for range 100 {
		wantError(t, dir.tryUpdate(time.Millisecond, rename), "the disk has not answered")
	}
	if dir.writing != first || dir.read().Name != "before" {
		t.Errorf("another write began, or the record has the name %q", dir.read().Name)
	}

	release()
	check(t, dir.update(func(r *record) { r.Name += " and after" }))
	if name := dir.read().Name; name != "before and after" {
		t.Errorf("the name is %q", name)
	}
}

func TestWorkerFindsANewLeaderWhileItsRecordCannotBeWritten(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	w1 := start(t, c1.inviting("w1", model.RoleWorker))
	w1.sees(c1)
	hangRecord(t, w1.DataDir)

	c2 := start(t, c1.inviting("c2", model.RoleController)) // w1 tries to store its address
	w1.sees(c1, c2)
	_, err := api.ClusterLeave.Call(t.Context(), c1.Client, api.LeaveRequest{})
	check(t, err)
	w1.sees(c2)
}
