package openmpi

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// socketName returns the address of a rank's helper. It is in the abstract namespace, so the tasks need not share a
// file system.
func socketName(world, rank string) string { return "@" + world + "-" + rank }

// peer is a helper's connection from a stub, or from the replacement for ssh.
type peer struct {
	conn  net.Conn
	words []string      // a stub's environment, or ssh's arguments: a host and a command
	gone  chan struct{} // closed when the peer has disconnected
}

func listen(name string) (<-chan peer, error) {
	listener, err := net.Listen("unix", name)
	if err != nil {
		return nil, err
	}
	peers := make(chan peer)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c := peer{conn: conn, gone: make(chan struct{})}
			if !sameUser(conn) || model.Decoding().NewDecoder(conn).Decode(&c.words) != nil || len(c.words) < 2 {
				conn.Close()
				continue
			}
			go func() {
				defer close(c.gone)
				_, _ = io.Copy(io.Discard, conn)
			}()
			peers <- c
		}
	}()
	return peers, nil
}

// sameUser checks the peer's uid, since an abstract socket has no permissions.
func sameUser(conn net.Conn) bool {
	var cred *unix.Ucred
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { cred, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	return cred != nil && int(cred.Uid) == os.Geteuid()
}

// sendToHelper sends words to a helper, and returns when the helper closes the connection.
func sendToHelper(name string, words []string) error {
	conn, err := net.Dial("unix", name)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !sameUser(conn) {
		return errors.New("another user has taken the socket " + name)
	}
	if err := model.Encoding().NewEncoder(conn).Encode(words); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn)
	return nil
}

func runStub(world string) error {
	runtime.GOMAXPROCS(1)
	ignoreTaskSignals() // it runs in its daemon's task, and so gets that task's signals
	rank := os.Getenv("OMPI_COMM_WORLD_RANK")
	if err := sendToHelper(socketName(world, rank), os.Environ()); err != nil {
		return fmt.Errorf("cannot reach the task of rank %s from where Open MPI has started it: %w", rank, err)
	}
	return nil
}
