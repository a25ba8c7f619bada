package supervisor

import (
	"bytes"
	"io"
	"log"
	"net"
	"time"
)

// pmixListener catches a program that needs PMIx, and was not started through its launcher. Left to itself,
// each copy would run as a world of one. Tasks are told that this is their PMIx server, and mpirun tells its own
// ranks otherwise. A client's first message holds the name of its world, which is all that is read of it.
type pmixListener struct {
	address string // empty if there is none
}

const (
	pmixCallers   = 256 // at once
	pmixPatience  = 5 * time.Second
	pmixFirstSize = 1024

	needsLauncher = "its program needs PMIx, as Open MPI does, but that did not show in its command, so the tasks would not have been one MPI world; " +
		"give --mpi=pmix with that MPI's mpirun in PATH, start it with mpirun, or give --mpi=none for separate copies"
)

func (l *pmixListener) listen(s *supervisor) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil { // Open MPI cannot start on such a host
		log.Printf("cannot listen for PMIx: %v", err)
		return
	}
	l.address = listener.Addr().String()
	go func() {
		for turns := make(chan struct{}, pmixCallers); ; {
			conn, err := listener.Accept()
			if err != nil { // out of descriptors
				time.Sleep(time.Second / 10)
				continue
			}
			turns <- struct{}{}
			go func() {
				defer func() { <-turns }()
				s.refusePMIx(conn)
			}()
		}
	}()
}

func (s *supervisor) refusePMIx(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(pmixPatience))
	first := make([]byte, pmixFirstSize)
	for have := 0; have < len(first); {
		n, err := conn.Read(first[have:])
		if err != nil {
			return
		}
		have += n
		if w := s.mpi.named(first[:have]); w != nil {
			w.change(func() { w.pmi.Fail(1, needsLauncher) })
			_, _ = io.CopyN(io.Discard, conn, pmixFirstSize) // if it were hung up on, it would go on without
			return
		}
	}
}

// named returns the world whose secret is in a message, or nil.
func (h *mpiHost) named(message []byte) *world {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.worlds {
		if bytes.Contains(message, []byte(w.secret)) {
			return w
		}
	}
	return nil
}
