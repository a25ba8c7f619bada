package isolate

import (
	"sync"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/procfs"
)

// fileCache reads the counters of a run's cgroups. For cgroups that are reused it keeps the files open, since an open costs
// several times as much as a read.
type fileCache struct {
	mu  sync.Mutex
	fds map[string]int // by path; nil while files are not kept open
}

func (f *fileCache) number(g cgroup, file, key string) int64 {
	return procfs.Number(f.read(g, file), key)
}

func (f *fileCache) read(g cgroup, file string) string {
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
	var text [512]byte // enough for every file that is read this way
	n, _ := unix.Pread(fd, text[:], 0)
	return string(text[:max(n, 0)])
}

// keepOpen sets whether files are kept open from now on.
func (f *fileCache) keepOpen(keep bool) {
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
