package mpi

import (
	"bytes"
	"io"
	"log"
	"net"
	"time"
)

const (
	maxPMIxConns       = 256 // connections served at once
	pmixTimeout        = 5 * time.Second
	pmixHandshakeBytes = 1024

	needsLauncherReason = "its program needs PMIx, as Open MPI does, but that did not show in its command, so the tasks would not have been one MPI world; " +
		"give --mpi=pmix with that MPI's mpirun in PATH, start it with mpirun, or give --mpi=none for separate copies"
)

// listenForPMIx detects a program that needs PMIx but was not started through mpirun. Each copy of such a program would
// otherwise run as a world of one rank. Tasks are told that this port is their PMIx server, and mpirun overrides that
// address for the ranks that it starts. Only a client's first message is read: it holds World.Secret.
func (h *Host) listenForPMIx() {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil { // Open MPI cannot start on such a host
		log.Printf("cannot listen for PMIx: %v", err)
		return
	}
	h.PMIxAddress = listener.Addr().String()
	go func() {
		for slots := make(chan struct{}, maxPMIxConns); ; {
			conn, err := listener.Accept()
			if err != nil { // out of descriptors
				time.Sleep(time.Second / 10)
				continue
			}
			slots <- struct{}{}
			go func() {
				defer func() { <-slots }()
				h.refusePMIx(conn)
			}()
		}
	}()
}

// refusePMIx fails the world of a client that has connected to PMIxAddress.
func (h *Host) refusePMIx(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(pmixTimeout))
	first := make([]byte, pmixHandshakeBytes)
	for have := 0; have < len(first); {
		n, err := conn.Read(first[have:])
		if err != nil {
			return
		}
		have += n
		if w := h.worldNamedIn(first[:have]); w != nil {
			w.update(func() { w.pmi.Fail(1, needsLauncherReason) })
			_, _ = io.CopyN(io.Discard, conn, pmixHandshakeBytes) // keep the connection open: if it closed, the client would continue without PMIx
			return
		}
	}
}

// worldNamedIn returns the world whose secret is in a message, or nil.
func (h *Host) worldNamedIn(message []byte) *World {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, w := range h.worlds {
		if bytes.Contains(message, []byte(w.Secret)) {
			return w
		}
	}
	return nil
}
