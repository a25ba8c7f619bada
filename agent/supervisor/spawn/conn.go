package spawn

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// conn is the pool's connection to one spawner.
type conn struct {
	owner   owner
	process *process
	page    *page
	socket  *os.File
	raw     syscall.RawConn
	buffer  []byte

	// Guarded by Pool.mu:
	idleSince time.Time
	expiry    *time.Timer
}

// startSpawner starts a spawner for a user.
func (p *Pool) startSpawner(who owner) (*conn, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	page, pageFD, err := newPage()
	if err != nil {
		unix.Close(pair[0])
		return nil, err
	}
	defer unix.Close(pageFD)
	_ = unix.SetNonblock(pair[0], true) // this and SyscallConn fail only for a bad descriptor
	c := &conn{owner: who, page: page, socket: os.NewFile(uintptr(pair[0]), "spawner"), buffer: make([]byte, 32<<10)}
	c.raw, _ = c.socket.SyscallConn()
	if c.process, err = p.startProcess([]string{spawnerName}, pair[1], pageFD); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// send makes one sendmsg call with data and any descriptors, and returns the number of bytes sent.
func (c *conn) send(data []byte, fds []int) (n int, err error) {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	if waitErr := c.raw.Write(func(fd uintptr) bool {
		n, err = unix.SendmsgN(int(fd), data, rights, nil, unix.MSG_NOSIGNAL)
		return !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR)
	}); waitErr != nil {
		return 0, waitErr
	}
	return n, err
}

// awaitExit waits until the spawner's exit closes its socket, and reports whether that happened before the deadline.
func (c *conn) awaitExit(deadline time.Time) bool {
	_ = c.socket.SetDeadline(deadline)
	_, err := io.Copy(io.Discard, struct{ io.Reader }{c.socket})
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (c *conn) close() {
	c.socket.Close()
	c.page.unmap()
}
