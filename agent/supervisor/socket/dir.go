// Package socket is how an agent reaches its supervisor: the directory that holds the socket and
// the lock, the handshake, and the first message of each connection. Package protocol has the messages that follow.
package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"xce/node/fsutil"
)

// The files in a supervisor's directory.
const (
	File    = "socket"
	LogFile = "log"
)

// Dir is a supervisor's directory, held open.
type Dir struct{ *os.File }

// OpenDir opens a directory that exists.
func OpenDir(dir string) (Dir, error) {
	file, err := os.Open(dir)
	return Dir{file}, err
}

// MakeDir opens a directory, and creates it if need be.
func MakeDir(dir string) (Dir, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Dir{}, err
	}
	return OpenDir(dir)
}

// Path returns the path of a file by way of the descriptor. Such a path is short enough for a socket
// address, and never leads into a new directory of the same name.
func (d Dir) Path(name string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(d.Fd())) + "/" + name
}

// Identity returns a name that no other directory on the host has, not even a copy.
// The supervisor's cgroups are named after it.
func (d Dir) Identity() (string, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(d.Fd()), &stat)
	return fmt.Sprintf("xce-%x-%x", stat.Dev, stat.Ino), err
}

// Lock claims the directory for one supervisor, or fails at once.
func (d Dir) Lock() error { return unix.Flock(int(d.Fd()), unix.LOCK_EX|unix.LOCK_NB) }

// Locked reports whether a supervisor holds the lock.
func (d Dir) Locked() bool {
	err := d.Lock()
	_ = unix.Flock(int(d.Fd()), unix.LOCK_UN)
	return errors.Is(err, unix.EWOULDBLOCK)
}

// Dial connects to the socket.
func (d Dir) Dial() (net.Conn, error) { return net.Dial("unix", d.Path(File)) }

// Listen creates the socket, replacing any existing socket file.
func (d Dir) Listen() (*net.UnixListener, error) {
	path := d.Path(File)
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, fmt.Errorf("making a socket in %s: %w", d.Name(), fsutil.Errno(err))
	}
	listener.SetUnlinkOnClose(false)
	_ = os.Chmod(path, 0o600) // until then, the directory's mode keeps other users out
	return listener, nil
}

// HasSocket reports whether the socket has not been deleted.
func (d Dir) HasSocket() bool {
	_, err := os.Lstat(d.Path(File))
	return !errors.Is(err, fs.ErrNotExist)
}
