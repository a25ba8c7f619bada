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

// socketName is in the abstract namespace, which needs no file system that the tasks share.
func socketName(world, rank string) string { return "@" + world + "-" + rank }

// caller is a stub, or the stand-in for ssh, as a helper sees it.
type caller struct {
	conn  net.Conn
	words []string      // a stub's variables, or a host and its command
	gone  chan struct{} // closed when it has ended
}

func listen(name string) (<-chan caller, error) {
	listener, err := net.Listen("unix", name)
	if err != nil {
		return nil, err
	}
	callers := make(chan caller)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c := caller{conn: conn, gone: make(chan struct{})}
			if !sameUser(conn) || model.Decoding().NewDecoder(conn).Decode(&c.words) != nil || len(c.words) < 2 {
				conn.Close()
				continue
			}
			go func() {
				defer close(c.gone)
				_, _ = io.Copy(io.Discard, conn)
			}()
			callers <- c
		}
	}()
	return callers, nil
}

// sameUser stands in for the permissions that an abstract socket lacks.
func sameUser(conn net.Conn) bool {
	var peer *unix.Ucred
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	return peer != nil && int(peer.Uid) == os.Geteuid()
}

// sendToHelper gives words to a helper, and returns when that hangs up.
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
	ignoreTaskSignals() // it is in the task of its daemon
	rank := os.Getenv("OMPI_COMM_WORLD_RANK")
	if err := sendToHelper(socketName(world, rank), os.Environ()); err != nil {
		return fmt.Errorf("cannot reach the task of rank %s from where Open MPI has started it: %w", rank, err)
	}
	return nil
}
