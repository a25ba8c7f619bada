package openmpi

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
)

// pmixRelay is the port that a command takes for its launcher's.
type pmixRelay struct {
	called  chan struct{} // closed at its first MPI_Init
	clients atomic.Int32
}

func (r *pmixRelay) inUse() bool { return r.clients.Load() > 0 }

// relayPMIx changes the variables to name that port.
func relayPMIx(env []string) (*pmixRelay, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	var server string
	for i, entry := range env {
		if before, address, is := strings.Cut(entry, ";tcp4://"); is && strings.HasPrefix(entry, "PMIX_SERVER_URI") {
			env[i], server = before+";tcp4://"+listener.Addr().String(), address
		}
	}
	if server == "" {
		return nil, errors.New("the launcher of this Open MPI offers no PMIx over TCP, as those from version 3 on do; start the program with mpirun")
	}
	r := &pmixRelay{called: make(chan struct{})}
	go func() {
		for calls := 1; ; calls++ {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if r.clients.Add(1); calls == 1 {
				close(r.called)
			} else if calls == 2 {
				report(errors.New("a second program in this task has called MPI_Init, which Open MPI may not survive; give each its own step"))
			}
			go func() {
				defer r.clients.Add(-1)
				relay(client, server)
			}()
		}
	}()
	return r, nil
}

// relay does not pass on that the server has gone. The client would exit at once, where it is owed its grace.
// If the server cannot be reached, the client waits too, since it would otherwise go on as a world of one.
func relay(client net.Conn, address string) {
	defer client.Close()
	if server, err := net.Dial("tcp4", address); err == nil {
		// Without the wrapping, each direction would take a pipe for splice(2).
		go func() { _, _ = io.Copy(struct{ io.Writer }{client}, struct{ io.Reader }{server}) }()
		_, _ = io.Copy(struct{ io.Writer }{server}, struct{ io.Reader }{client})
		server.Close()
	}
	_, _ = io.Copy(io.Discard, client)
}
