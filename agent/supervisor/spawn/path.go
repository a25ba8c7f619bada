package spawn

import (
	"errors"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
)

// maxLinks is as many as the kernel follows.
const maxLinks = 40

// reach must precede each use of a user's path. It shows the pool what the spawner is
// about to wait for, or returns a retry if others have stalled there. It returns the
// path without links, if the request has them resolved.
func (s *spawner) reach(verb verb, name string) (string, error) {
	if err := s.begin(access{Verb: verb, Path: name}); err != nil || !s.Resolve {
		return name, err
	}
	at, rest := s.dir, strings.Split(name, "/")
	if path.IsAbs(name) {
		at = "/"
	}
	lookup := verb
	if verb == opening {
		lookup = lookingUp
	}
	for links := 0; len(rest) > 0 && links < maxLinks; {
		next := path.Join(at, rest[0])
		rest = rest[1:]
		if err := s.begin(access{lookup, name, s.mountOf(next)}); err != nil {
			return name, err
		}
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		if links, rest = links+1, append(strings.Split(target, "/"), rest...); path.IsAbs(target) {
			at = "/"
		}
	}
	return at, s.begin(access{verb, name, s.mountOf(at)})
}

// begin shows an access, or returns a retry if other spawners have stalled on a similar one.
func (s *spawner) begin(a access) error {
	if slices.ContainsFunc(s.Avoid, func(stalled access) bool { return stalled.covers(a) }) {
		return &retry{On: a.String() + ", where other launches hang", Avoided: true}
	}
	s.page.show(a)
	return nil
}

// mountOf returns the mount point of a path that has no links. It touches no file system.
func (s *spawner) mountOf(name string) string {
	if s.mounts == nil {
		unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
		for line := range strings.Lines(procfs.Read("/proc/self/mounts")) {
			if fields := strings.Split(line, " "); len(fields) > 1 {
				s.mounts = append(s.mounts, unescape.Replace(fields[1]))
			}
		}
	}
	for name != "/" && !slices.Contains(s.mounts, name) {
		name = path.Dir(name)
	}
	return name
}

var procDevice = sync.OnceValue(func() uint64 {
	var stat unix.Stat_t
	_ = unix.Stat("/proc/self", &stat) // without /proc there is nothing to keep out of
	return stat.Dev
})

// openPath opens a path that a user gave. A process may always look into itself,
// whatever its ids, so it refuses /proc and the links there to open files.
func openPath(path string, flags int) (fd int, stat unix.Stat_t, err error) {
	how := unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if flags&unix.O_CREAT != 0 {
		how.Mode = 0o666
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Openat2(unix.AT_FDCWD, path, &how)
	}
	if errors.Is(err, unix.ENOSYS) {
		fd, err = openThenCheck(path, int(how.Flags))
	}
	if err != nil {
		return -1, stat, err
	}
	if err = unix.Fstat(fd, &stat); err == nil && stat.Dev == procDevice() {
		err = unix.EACCES
	}
	if err != nil {
		unix.Close(fd)
		return -1, stat, err
	}
	return fd, stat, nil
}

// openThenCheck stands in for openat2 before Linux 5.6. However the path led to
// the file, the user must be able to reach it by its real name too.
func openThenCheck(path string, flags int) (int, error) {
	fd, err := unix.Open(path, flags, 0o666)
	if err != nil {
		return -1, err
	}
	var opened, named unix.Stat_t
	name, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	if err != nil || unix.Fstat(fd, &opened) != nil || unix.Lstat(name, &named) != nil ||
		opened.Dev != named.Dev || opened.Ino != named.Ino {
		unix.Close(fd)
		return -1, unix.EACCES
	}
	return fd, nil
}

func isType(stat *unix.Stat_t, kind uint32) bool { return stat.Mode&unix.S_IFMT == kind }
