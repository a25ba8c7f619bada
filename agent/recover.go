package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xce/agent/config"
	"xce/agent/datadir"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/fsutil"
	"xce/node/store"
)

// Recovery describes a surviving controller's copy of the log.
type Recovery struct {
	Name      string    `json:"name"`
	Term      uint64    `json:"term"`  // of two survivors, the one with the higher term has the newer log
	Index     uint64    `json:"index"` // with equal terms, the one with the higher index
	Time      time.Time `json:"time"`
	Lost      []string  `json:"lost"` // the other controllers
	Recovered bool      `json:"recovered"`
	OldLog    string    `json:"old_log,omitempty"` // where the log was moved to
}

// Recover reads the data directory of a stopped controller. If apply is set, it makes that controller the only one of
// its cluster.
func Recover(dataDir string, apply bool) (Recovery, error) {
	dir, err := openStopped(dataDir)
	if err != nil {
		return Recovery{}, err
	}
	defer dir.Close(false)
	self := dir.Read()
	survivor, err := store.ReadSurvivor(store.Config{Dir: dir.Join(datadir.RaftDir), Name: self.Name})
	if err != nil {
		return Recovery{}, err
	}
	recovery := Recovery{Name: self.Name, Term: survivor.Term, Index: survivor.Index, Time: survivor.State.Now.Wall(), Lost: []string{}}
	for other := range survivor.State.Nodes() {
		if other.Role == model.RoleController && other.Name != self.Name {
			recovery.Lost = append(recovery.Lost, other.Name)
		}
	}
	switch member := survivor.State.Node(self.Name); {
	case member == nil:
		return recovery, fmt.Errorf("the log of %s does not have it as a member; recover another controller, or restore a backup into a new cluster", self.Name)
	case len(recovery.Lost) == 0:
		return recovery, fmt.Errorf("%s is the only controller already, so there is nothing to recover; start its agent", self.Name)
	case apply:
		oldLog := fmt.Sprintf("%s.before-%d", datadir.RaftDir, survivor.Index)
		if recovery.OldLog = dir.Join(oldLog); dir.Has(oldLog) {
			return recovery, fmt.Errorf("%s is left from an earlier recovery; move it out of the data directory", recovery.OldLog)
		}
		err = recoverLog(dir, survivor, member, recovery)
		recovery.Recovered = err == nil
	}
	return recovery, err
}

// openStopped opens the data directory of a controller whose agent is not running.
func openStopped(path string) (*datadir.Dir, error) {
	path, err := config.FindDataDir(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(filepath.Join(path, datadir.RaftDir))
	if errors.Is(err, fs.ErrNotExist) { // a recovery may have been cut short
		info, err = os.Stat(filepath.Join(path, datadir.RecoveredDir))
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a controller's data directory (%s: %w); give the --data-dir of one that has survived", path, datadir.RaftDir, fsutil.Errno(err))
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Geteuid() {
		return nil, fmt.Errorf("%s belongs to uid %d; run this as that user, or the agent could not read what it writes", path, owner)
	}
	return datadir.Open(path)
}

// recoverLog writes the new log in a separate directory, so that a failure leaves the old log as it was.
func recoverLog(dir *datadir.Dir, survivor *store.Survivor, self *model.Node, recovery Recovery) error {
	newLogDir := dir.Join(datadir.RecoveredDir)
	auditNote := &state.Once{
		ID: wire.NewRequestID(), By: model.Caller{Name: currentUserName(), UID: uint32(os.Geteuid()), Admin: true, Via: self.Name},
		Command: &state.AuditNote{Action: "cluster recover", Detail: fmt.Sprintf("from entry %d, without %s", recovery.Index, strings.Join(recovery.Lost, ", "))},
	}
	entry := fsm.Entry{Time: model.TimeOf(time.Now()), Commands: []state.Command{&state.Recover{Survivor: self.Name}, auditNote}}
	err := os.RemoveAll(newLogDir)
	if err == nil {
		err = survivor.WriteRecovered(entry, newLogDir, self.Addr)
	}
	if err != nil {
		_ = os.RemoveAll(newLogDir) // if this fails, the next attempt removes it
		return dir.Unwritable(err)
	}
	if err := dir.Update(func(r *datadir.Record) { r.Controllers, r.OldLog = nil, filepath.Base(recovery.OldLog) }); err != nil {
		return err
	}
	return dir.FinishRecovery()
}

func currentUserName() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return strconv.Itoa(os.Geteuid())
}
