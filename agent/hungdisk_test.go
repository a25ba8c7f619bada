package agent

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"xce/agent/api"
	"xce/agent/datadir"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

// hangRecord makes the next write of the record wait until the test ends, and then fail.
func hangRecord(t *testing.T, dir string) {
	draft := filepath.Join(dir, datadir.RecordFile+".new")
	expect.Eventually(t, "no write is under way", func() bool { return syscall.Mkfifo(draft, 0o600) == nil })
	t.Cleanup(func() {
		if reader, err := os.OpenFile(draft, os.O_RDWR, 0); err == nil {
			t.Cleanup(func() { _ = reader.Close() })
		}
	})
}

func TestWorkerFindsANewLeaderWhileItsRecordCannotBeWritten(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	w1 := start(t, c1.joinerConfig("w1", model.RoleWorker))
	w1.sees(c1)
	hangRecord(t, w1.DataDir)

	c2 := start(t, c1.joinerConfig("c2", model.RoleController)) // w1 tries to store its address
	w1.sees(c1, c2)
	_, err := api.ClusterLeave.Call(t.Context(), c1.Client, api.LeaveRequest{})
	expect.NoError(t, err)
	w1.sees(c2)
}
