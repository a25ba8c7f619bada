package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"xce/agent/internode"
	"xce/agent/supervisor"
	"xce/agent/supervisor/spool"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
)

const (
	// catchUpLimit is how long a controller may take to reach the leader's index.
	catchUpLimit = 15 * time.Second
	// diskLimit is how long a disk may take before it counts as hung. It is well within visitLimit.
	diskLimit = 5 * time.Second
)

// diskChecks are a node's tries of its own disk.
type diskChecks struct {
	write SharedCalls[int64]
	spool SharedCalls[[]model.Status]
}

// vitals is a node's part in a check. The tasks come from the supervisor's
// spool, so they owe nothing to what the agent has reported.
func (s *Server) vitals(_ context.Context, request internode.VitalsRequest) (vitals internode.Vitals, err error) {
	var disk sync.WaitGroup
	disk.Go(func() { vitals.FreeBytes, vitals.DiskFault = s.checkDisk() })
	vitals.Tasks, err = s.disk.spool.Do("", diskLimit, func() ([]model.Status, error) { return spool.Recorded(s.WorkerDir) })
	switch {
	case errors.Is(err, errHung):
		vitals.TasksFault = "the disk hangs, with " + err.Error()
	case err != nil:
		vitals.TasksFault = err.Error()
	default:
		if err := s.pingSupervisor(); s.Worker || !errors.Is(err, supervisor.ErrNotRunning) {
			vitals.TasksFault = errorText(err)
		}
	}
	disk.Wait()
	if s.Node != nil {
		faults := s.Node.Faults()
		if vitals.DiskFault = cmp.Or(vitals.DiskFault, errorText(faults.Disk)); request.Controller {
			vitals.StuckFault, vitals.SnapshotFault = errorText(faults.Stuck), errorText(faults.Snapshot)
		}
	}
	vitals.Clock = time.Now()
	return vitals, nil
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (s *Server) checkDisk() (free int64, fault string) {
	free, err := s.disk.write.Do("", diskLimit, func() (int64, error) { return tryDisk(filepath.Dir(s.WorkerDir)) })
	switch {
	case errors.Is(err, errHung):
		fault = "the disk hangs, with " + err.Error()
	case err != nil:
		fault = wire.Cause(err)
	}
	return free, fault
}

// tryDisk stores a file in a folder, and says how much room there is.
func tryDisk(dir string) (free int64, err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, err
	}
	file, err := os.CreateTemp(dir, "check-")
	if err != nil {
		return 0, err
	}
	removed := os.Remove(file.Name())
	_, err = file.Write(make([]byte, disk.Bsize))
	return int64(disk.Bavail) * disk.Bsize, cmp.Or(err, file.Sync(), file.Close(), removed)
}

// sumUpCopy is a controller's part in a check.
func (s *Server) sumUpCopy(ctx context.Context, request internode.CopyRequest) (internode.Copy, error) {
	if s.Node == nil {
		return internode.Copy{}, invalid("%s is not a controller", s.Identity.Name)
	}
	late := time.After(catchUpLimit)
	for {
		changed, view := s.Node.FSM().Changed(), s.Node.FSM().View()
		if view.Index >= request.AtLeast {
			digest, err := digestOf(view)
			return internode.Copy{Index: view.Index, Digest: digest, Miscount: firstFault(view.Check())}, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return internode.Copy{}, ctx.Err()
		case <-late:
			return internode.Copy{}, model.Errorf(model.Unavailable, "it is at entry %d, and the leader has passed %d", view.Index, request.AtLeast)
		}
	}
}

func digestOf(view *state.State) ([]byte, error) {
	hash := sha256.New()
	encoder := model.Encoding().NewEncoder(hash)
	for record := range view.Records() {
		if err := encoder.Encode(&record); err != nil {
			return nil, err
		}
	}
	return hash.Sum(nil), nil
}

// firstFault returns the start of the first thing that a recount disagrees with, or "".
func firstFault(err error) string {
	const shown = 300
	if err == nil {
		return ""
	}
	first, _, _ := strings.Cut(err.Error(), "\n")
	return first[:min(len(first), shown)]
}
