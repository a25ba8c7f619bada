package supervisor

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

// scratch makes and removes the folders that tasks get: one for each script, and a TMPDIR for each run.
//
// A folder is named xce-HOST-SUPERVISORRANDOM. So the next supervisor can tell what this one
// has left, even in a place that many hosts share, and no user can take a name beforehand.
type scratch struct {
	host, own    string // how the names of all this directory's supervisors begin, and those of this one
	scriptDir    string
	noExec       bool // that is mounted so
	scripts, tmp disk
	removers     *spawn.Pool
	removing     atomic.Int32

	mu      sync.Mutex
	dir     string // empty until an agent has said
	tmpDirs map[model.RunID]*tmpDir
	held    []model.Holding
}

type tmpDir struct {
	*folder
	tasks int
}

const (
	hostDigits, ownLetters, randomLetters = 10, 4, 8
	// removalWait is how long a task's end waits for its folders to be gone.
	removalWait = time.Second
)

func newScratch(home string, removers *spawn.Pool) *scratch {
	hostname, _ := os.Hostname()
	var dir unix.Stat_t
	_ = unix.Stat(home, &dir)
	sum := sha256.Sum256(fmt.Append(nil, hostname, procfs.Read("/etc/machine-id"), home, dir.Ino)) // none of which a reboot changes
	s := &scratch{
		host: fmt.Sprintf("xce-%x-", sum[:hostDigits/2]), scriptDir: home,
		scripts: newDisk(), tmp: newDisk(), removers: removers, tmpDirs: map[model.RunID]*tmpDir{},
	}
	if s.own = s.host + rand.Text()[:ownLetters]; os.Geteuid() == 0 {
		s.scriptDir = "/run" // which every user can reach, and none can fill
	}
	var mount unix.Statfs_t
	s.noExec = unix.Statfs(s.scriptDir, &mount) == nil && mount.Flags&unix.ST_NOEXEC != 0
	s.sweep(s.scripts, s.scriptDir)
	return s
}

func (s *scratch) newName(place string) string {
	return filepath.Join(place, s.own+rand.Text()[:randomLetters])
}

// inScratchFolder reports whether a path is in a folder that any supervisor has named.
func inScratchFolder(path string) bool {
	pattern := "xce-" + strings.Repeat("[0-9a-f]", hostDigits) + "-" + strings.Repeat("[2-7A-Z]", ownLetters+randomLetters)
	return slices.ContainsFunc(strings.Split(path, "/"), func(name string) bool {
		matched, _ := filepath.Match(pattern, name) // the pattern is sound
		return matched
	})
}

// use says where to make TMPDIRs from now on.
func (s *scratch) use(dir string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if dir != s.dir {
		s.dir = dir
		s.sweep(s.tmp, dir)
	}
}

// scriptPlaces returns where a script may go, so that it depends on no one disk.
func (s *scratch) scriptPlaces() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		return []string{s.scriptDir}
	}
	return []string{s.scriptDir, s.dir}
}

// tmpDir counts a task among the users of its run's, which the first one makes. It also says where.
func (s *scratch) tmpDir(run model.RunID, user protocol.User) (*folder, string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	place := s.dir
	if place == "" {
		place = s.scriptDir // for a self-test before any agent has said
	}
	if s.tmpDirs[run] == nil {
		s.tmpDirs[run] = &tmpDir{folder: s.tmp.make(func() (string, error) { return createTmpDir(s.newName(place), user) })}
	}
	s.tmpDirs[run].tasks++
	return s.tmpDirs[run].folder, place
}

func createTmpDir(dir string, user protocol.User) (string, error) {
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

func (s *scratch) releaseTmpDir(run model.RunID) {
	s.mu.Lock()
	dir := s.tmpDirs[run]
	dir.tasks--
	unused := s.dropIfUnused(run)
	s.mu.Unlock()
	if unused {
		s.discard(dir.folder)
	}
}

func (s *scratch) dropIfUnused(run model.RunID) bool {
	dir := s.tmpDirs[run]
	held := slices.ContainsFunc(s.held, func(holding model.Holding) bool { return holding.Run == run })
	if dir.tasks > 0 || held && dir.exists() {
		return false
	}
	delete(s.tmpDirs, run)
	return true
}

// hold keeps the TMPDIRs of runs that may have no task here for a while, and only of those.
func (s *scratch) hold(holdings []model.Holding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.held = holdings
	for run, dir := range s.tmpDirs {
		if s.dropIfUnused(run) {
			s.startRemoval(dir.folder)
		}
	}
}

func (s *scratch) holdsAny() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.held) > 0 && len(s.tmpDirs) > 0
}

// discard removes a folder. It waits a little for that, unless the disk is busy or hangs.
func (s *scratch) discard(f *folder) {
	if gone := s.startRemoval(f); f.exists() {
		select {
		case <-gone:
		case <-time.After(removalWait):
		}
	}
}

func (s *scratch) startRemoval(f *folder) <-chan struct{} {
	gone := make(chan struct{})
	s.removing.Add(1)
	go func() {
		defer s.removing.Add(-1)
		defer close(gone)
		if <-f.made; f.path != "" {
			s.remove(f.disk, f.path)
		}
	}()
	return gone
}

// remove leaves what is in a folder to a spawner with its owner's rights, so
// that no trick of the owner's can make it remove anything of another's.
func (s *scratch) remove(d disk, path string) {
	var err error
	var stat unix.Stat_t
	try := func() {
		if err = unix.Rmdir(path); errors.Is(err, unix.ENOTDIR) { // its owner has put something else there
			err = unix.Unlink(path)
		} else if errors.Is(err, unix.ENOTEMPTY) {
			if unseen := unix.Lstat(path, &stat); unseen != nil {
				err = unseen
			} else if int(stat.Uid) == os.Geteuid() && unix.Unlink(path+scriptName) == nil {
				err = unix.Rmdir(path)
			}
		}
	}
	if d.do(try); errors.Is(err, unix.ENOTEMPTY) {
		if err = s.removers.Empty(context.Background(), protocol.User{UID: stat.Uid, GID: stat.Gid}, path); err == nil {
			d.do(try)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Printf("cannot remove %s: %v", path, err)
	}
}

// sweep removes what earlier supervisors have left in a place.
func (s *scratch) sweep(d disk, place string) {
	s.removing.Add(1)
	go func() {
		defer s.removing.Add(-1)
		var entries []os.DirEntry
		d.do(func() { entries, _ = os.ReadDir(place) })
		for _, entry := range entries {
			if name := entry.Name(); strings.HasPrefix(name, s.host) && !strings.HasPrefix(name, s.own) {
				s.remove(d, filepath.Join(place, name))
			}
		}
	}()
}
