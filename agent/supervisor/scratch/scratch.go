// Package scratch makes and removes the folders that tasks get on the host's own disks: one for each script,
// a TMPDIR for each run, and those for containers' images. A disk that hangs holds up a bounded number of threads, and no caller for long.
package scratch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// Manager has the folders of one supervisor. Its methods may be called from any goroutine.
//
// A folder is named xce-HOST-SUPERVISORRANDOM. So the next supervisor can tell what this one
// has left, even in a place that many hosts share, and no user can take a name beforehand.
type Manager struct {
	hostPrefix, ownPrefix string // how the names of all this directory's supervisors begin, and those of this one
	scriptDir             string
	noExec                bool // scriptDir is mounted noexec
	scripts, tmp          disk
	removers              *spawn.Pool
	removing              atomic.Int32

	mu      sync.Mutex
	dir     string // empty until an agent has said
	tmpDirs map[model.RunID]*tmpDir
	held    []model.Holding

	images images
}

type tmpDir struct {
	*Folder
	tasks int
}

const (
	hostDigits, instanceLetters, randomLetters = 10, 4, 8
	// removalWait is how long a task's end waits for its folders to be gone.
	removalWait = time.Second
)

// New returns the manager for the supervisor in dir, and begins to remove the scripts that earlier ones have left.
func New(dir string, removers *spawn.Pool) *Manager {
	hostname, _ := os.Hostname()
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat)
	sum := sha256.Sum256(fmt.Append(nil, hostname, procfs.Read("/etc/machine-id"), dir, stat.Ino)) // none of which a reboot changes
	m := &Manager{
		hostPrefix: fmt.Sprintf("xce-%x-", sum[:hostDigits/2]), scriptDir: dir,
		scripts: newDisk(), tmp: newDisk(), removers: removers, tmpDirs: map[model.RunID]*tmpDir{},
		images: images{folders: map[ImageKey]*ImageFolder{}},
	}
	if m.ownPrefix = m.hostPrefix + rand.Text()[:instanceLetters]; os.Geteuid() == 0 {
		m.scriptDir = "/run" // which every user can reach, and none can fill
	}
	var mount unix.Statfs_t
	m.noExec = unix.Statfs(m.scriptDir, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
	m.sweep(m.scripts, m.scriptDir)
	return m
}

// NewName returns a path in parent that nobody can have guessed, and that the next supervisor will remove.
func (m *Manager) NewName(parent string) string {
	return filepath.Join(parent, m.ownPrefix+rand.Text()[:randomLetters])
}

// Contains reports whether a path is in a folder that any supervisor has named.
func Contains(path string) bool {
	pattern := "xce-" + strings.Repeat("[0-9a-f]", hostDigits) + "-" + strings.Repeat("[2-7A-Z]", instanceLetters+randomLetters)
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		matched, _ := filepath.Match(pattern, name) // the pattern is sound
		return matched
	})
}

// SetDir says where to make TMPDIRs from now on.
func (m *Manager) SetDir(dir string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if dir != m.dir {
		m.dir = dir
		m.sweep(m.tmp, dir)
	}
}

// textDirs returns where a script may go, so that it depends on no one disk.
func (m *Manager) textDirs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.dir == "" {
		return []string{m.scriptDir}
	}
	return []string{m.scriptDir, m.dir}
}

// TmpDir counts a task among the users of its run's TMPDIR, which the first one makes. It also returns the parent directory.
func (m *Manager) TmpDir(run model.RunID, user protocol.User) (*Folder, string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	parent := m.dir
	if parent == "" {
		parent = m.scriptDir // for a self-test before any agent has said
	}
	if m.tmpDirs[run] == nil {
		m.tmpDirs[run] = &tmpDir{Folder: m.tmp.make(func() (string, error) { return createPrivateDir(m.NewName(parent), user) })}
	}
	m.tmpDirs[run].tasks++
	return m.tmpDirs[run].Folder, parent
}

func createPrivateDir(dir string, user protocol.User) (string, error) {
	err := unix.Mkdir(dir, 0o700)
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(filepath.Dir(dir), 0o755) == nil {
		err = unix.Mkdir(dir, 0o700)
	}
	if err == nil && os.Geteuid() == 0 && user.UID+user.GID != 0 {
		if err = unix.Lchown(dir, int(user.UID), int(user.GID)); err != nil {
			_ = unix.Rmdir(dir)
			return "", &spawn.Failure{
				Detail: fmt.Sprintf("cannot give uid %d a TMPDIR in %s: %v", user.UID, filepath.Dir(dir), err),
				Host:   !errors.Is(err, unix.EDQUOT) && !errors.Is(err, unix.EINVAL),
			}
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot make a job's TMPDIR in %s: %w", filepath.Dir(dir), err)
	}
	return dir, nil
}

// ReleaseTmpDir undoes TmpDir. The last task removes the folder, unless its run is held.
func (m *Manager) ReleaseTmpDir(run model.RunID) {
	m.mu.Lock()
	dir := m.tmpDirs[run]
	dir.tasks--
	unused := m.dropIfUnused(run)
	m.mu.Unlock()
	if unused {
		m.Discard(dir.Folder)
	}
}

func (m *Manager) dropIfUnused(run model.RunID) bool {
	dir := m.tmpDirs[run]
	held := slices.ContainsFunc(m.held, func(holding model.Holding) bool { return holding.Run == run })
	if dir.tasks > 0 || held && dir.exists() {
		return false
	}
	delete(m.tmpDirs, run)
	return true
}

// Hold keeps the TMPDIRs of runs that may have no task here for a while, and only of those.
func (m *Manager) Hold(holdings []model.Holding) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held = holdings
	for run, dir := range m.tmpDirs {
		if m.dropIfUnused(run) {
			m.startRemoval(dir.Folder)
		}
	}
}

// HoldsAny reports whether a TMPDIR may be kept for a run that has no task here.
func (m *Manager) HoldsAny() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.held) > 0 && len(m.tmpDirs) > 0
}

// Discard removes a folder. It waits a little for that, unless the disk is busy or hangs.
func (m *Manager) Discard(f *Folder) {
	if gone := m.startRemoval(f); f.exists() {
		select {
		case <-gone:
		case <-time.After(removalWait):
		}
	}
}

func (m *Manager) startRemoval(f *Folder) <-chan struct{} {
	gone := make(chan struct{})
	m.removing.Add(1)
	go func() {
		defer m.removing.Add(-1)
		defer close(gone)
		if <-f.made; f.path != "" {
			m.remove(f.disk, f.path)
		}
	}()
	return gone
}

// remove leaves what is in a folder to a spawner with its owner's rights, so
// that no trick of the owner's can make it remove anything of another's.
func (m *Manager) remove(d disk, path string) {
	var err error
	var stat unix.Stat_t
	try := func() {
		if err = unix.Rmdir(path); errors.Is(err, unix.ENOTDIR) { // its owner has put something else there
			err = unix.Unlink(path)
		} else if errors.Is(err, unix.ENOTEMPTY) {
			if unseen := unix.Lstat(path, &stat); unseen != nil {
				err = unseen
			} else if int(stat.Uid) == os.Geteuid() && unix.Unlink(path+TextFile) == nil {
				err = unix.Rmdir(path)
			}
		}
	}
	if d.do(try); errors.Is(err, unix.ENOTEMPTY) {
		if err = m.removers.Empty(context.Background(), protocol.User{UID: stat.Uid, GID: stat.Gid}, path); err == nil {
			d.do(try)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Printf("cannot remove %s: %v", path, err)
	}
}

// Remove is Discard for a path from NewName that a task may have made.
func (m *Manager) Remove(path string) {
	m.Discard(m.scripts.make(func() (string, error) { return path, nil }))
}

// Close begins to remove the folders that are kept beyond their tasks, which the next supervisor would not know.
func (m *Manager) Close() {
	m.removeImages()
	m.Hold(nil)
}

// Busy reports whether a removal is under way.
func (m *Manager) Busy() bool { return m.removing.Load() > 0 }

// Sweep begins to remove what earlier supervisors have left in a directory.
func (m *Manager) Sweep(parent string) { m.sweep(m.scripts, parent) }

func (m *Manager) sweep(d disk, parent string) {
	m.removing.Add(1)
	go func() {
		defer m.removing.Add(-1)
		var entries []os.DirEntry
		d.do(func() { entries, _ = os.ReadDir(parent) })
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, m.hostPrefix) && !strings.HasPrefix(name, m.ownPrefix) {
				m.remove(d, filepath.Join(parent, name))
			}
		}
	}()
}
