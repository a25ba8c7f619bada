package spawn

import (
	"context"
	"crypto/rand"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
)

// EmptyDir removes everything from dir that user may remove. It follows no link, and enters no mount.
func (p *Pool) EmptyDir(ctx context.Context, user protocol.User, dir string) error {
	_, _, err := p.do(ctx, &request{User: &user, Empty: dir}, func(string) {})
	return err
}

// maxDepth bounds the directories that are open at once. Deeper ones are moved to the top, and removed in a later
// round.
const maxDepth = 64

func emptyDir(path string) error {
	for {
		top, err := openDir(unix.AT_FDCWD, path)
		if err != nil {
			return jobFault(err, "cannot open %q", path)
		}
		changed := removeEntries(top, top, 0)
		if top.Close(); !changed {
			return nil
		}
	}
}

func openDir(parent int, name string) (*os.File, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Openat(parent, name, flags, 0)
	if errors.Is(err, unix.EACCES) && unix.Fchmodat(parent, name, 0o700, 0) == nil {
		fd, err = unix.Openat(parent, name, flags, 0)
	}
	if err != nil {
		return nil, err
	}
	_ = unix.Fchmod(fd, 0o700) // it may be read-only, as Go's module cache is
	return os.NewFile(uintptr(fd), name), nil
}

// removeEntries removes what is in dir, and reports whether it has removed or moved anything.
func removeEntries(top, dir *os.File, depth int) (changed bool) {
	for {
		names, err := dir.Readdirnames(1024)
		for _, name := range names {
			changed = removeEntry(top, int(dir.Fd()), name, depth) || changed
		}
		if err != nil {
			return changed
		}
	}
}

// removeEntry removes a file or a directory tree, and reports whether it has removed or moved anything.
func removeEntry(top *os.File, parent int, name string, depth int) bool {
	err := unix.Unlinkat(parent, name, 0)
	if errors.Is(err, unix.EISDIR) {
		err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
	if !errors.Is(err, unix.ENOTEMPTY) && !errors.Is(err, unix.EEXIST) { // a mount gives EBUSY
		return err == nil
	}
	dir, err := openDir(parent, name)
	if err != nil {
		return false
	}
	defer dir.Close()
	if depth >= maxDepth {
		return unix.Renameat(parent, name, int(top.Fd()), rand.Text()) == nil
	}
	changed := removeEntries(top, dir, depth+1)
	return unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) == nil || changed
}
