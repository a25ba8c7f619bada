package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// The files in a supervisor's directory.
const (
	socketFile = "socket"
	logFile    = "log"
)

// home is a supervisor's directory, held open.
type home struct{ *os.File }

func openHome(dir string) (home, error) {
	file, err := os.Open(dir)
	return home{file}, err
}

func makeHome(dir string) (home, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return home{}, err
	}
	return openHome(dir)
}

// path reaches a file through the descriptor. That is short enough for a socket
// address, and never leads into a new directory of the same name.
func (h home) path(name string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(h.Fd())) + "/" + name
}

// identity tells this directory from every other on the host, a copy included.
// Whatever a supervisor makes elsewhere is named for it.
func (h home) identity() (string, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(h.Fd()), &stat)
	return fmt.Sprintf("xce-%x-%x", stat.Dev, stat.Ino), err
}

func (h home) lock() error { return unix.Flock(int(h.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// occupied reports whether a supervisor holds the lock.
func (h home) occupied() bool {
	err := h.lock()
	_ = unix.Flock(int(h.Fd()), unix.LOCK_UN)
	return errors.Is(err, unix.EWOULDBLOCK)
}

func (h home) dial() (net.Conn, error) { return net.Dial("unix", h.path(socketFile)) }

func (h home) listen() (*net.UnixListener, error) {
	path := h.path(socketFile)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, fmt.Errorf("making a socket in %s: %w", h.Name(), cause(err))
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, 0o600) // the directory keeps others out meanwhile
	return listener, nil
}

func (h home) has(name string) bool {
	_, err := os.Lstat(h.path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// onDeletion calls notify whenever a file in the directory has been deleted.
func (h home) onDeletion(notify func()) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, h.path("."), unix.IN_DELETE); err != nil {
		return errors.Join(err, events.Close())
	}
	go onRead(events, notify)
	return nil
}

// onRead calls notify for each event of the kernel's that arrives on a file.
func onRead(events *os.File, notify func()) {
	buffer := make([]byte, 1024)
	for {
		if _, err := events.Read(buffer); err != nil {
			return
		}
		notify()
	}
}

// cause strips an error to its errno, if it has one, for a message that names
// the path in a better way.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
