package openmpi

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync"
)

// relayPMIx has the variables name a port of this process in place of the launcher's. It closes initialized at the first call there.
func relayPMIx(env []string) (_ []string, initialized <-chan struct{}, err error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	var server string
	for i, entry := range env {
		if before, address, is := strings.Cut(entry, ";tcp4://"); is && strings.HasPrefix(entry, "PMIX_SERVER_URI") {
			env[i], server = before+";tcp4://"+listener.Addr().String(), address
		}
	}
	if server == "" {
		return nil, nil, errors.New("the launcher of this Open MPI offers no PMIx over TCP, as those from version 3 on do; start the program with mpirun")
	}
	called := make(chan struct{})
	note := sync.OnceFunc(func() { close(called) })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			note()
			go relay(client, server)
		}
	}()
	return env, called, nil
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
