package isolate

import (
	"sync"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
)

// files reads the figures of a run's groups. Once those are used again it keeps
// their files open, since to open one costs several times as much as to read it.
type files struct {
	mu  sync.Mutex
	fds map[string]int // by path; nil while none is kept
}

func (f *files) number(g cgroup, file, key string) int64 { return procfs.Number(f.read(g, file), key) }

func (f *files) read(g cgroup, file string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	path := g.file(file)
	fd, open := f.fds[path]
	if !open && f.fds != nil {
		var err error
		if fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
			f.fds[path], open = fd, true
		}
	}
	if !open {
		return g.read(file)
	}
	var text [512]byte // enough for each figure that is read this way
	n, _ := unix.Pread(fd, text[:], 0)
	return string(text[:max(n, 0)])
}

// keepOpen says whether to keep files open from now on.
func (f *files) keepOpen(keep bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case !keep:
		for _, fd := range f.fds {
			unix.Close(fd)
		}
		f.fds = nil
	case f.fds == nil:
		f.fds = map[string]int{}
	}
}
