// Package logsink keeps a log from blocking those who write to it. A log may be
// a file on a hung disk, or a pipe that nobody reads.
package logsink

import (
	"bytes"
	"fmt"
	"io"
	"sync"
	"time"
)

// capacity is how many bytes may wait to be written. Lines beyond that are dropped.
const capacity = 256 << 10

// Sink passes lines on, in order, from one goroutine.
type Sink struct {
	// OnDrop is called with the number of dropped lines, once the log can be written again. It may write to the Sink.
	// Set it before the first Write; by default it writes a plain line.
	OnDrop func(lines int)

	out io.Writer

	mu      sync.Mutex
	queue   [][]byte
	size    int // bytes in the queue and in the line being written
	dropped int
	drained chan struct{} // closed when the goroutine ends; nil while there is none
}

// New returns a Sink that writes to w.
func New(w io.Writer) *Sink {
	s := &Sink{out: w}
	s.OnDrop = func(lines int) { fmt.Fprintf(s, "%d lines were dropped, since the log could not be written\n", lines) }
	return s
}

// Write queues one line, or drops it if too much is waiting. It never blocks or fails.
func (s *Sink) Write(line []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.size > 0 && s.size+len(line) > capacity {
		s.dropped++
		return len(line), nil
	}
	s.queue, s.size = append(s.queue, bytes.Clone(line)), s.size+len(line)
	if s.drained == nil {
		s.drained = make(chan struct{})
		go s.drain()
	}
	return len(line), nil
}

func (s *Sink) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		line := s.queue[0]
		s.queue[0], s.queue = nil, s.queue[1:]
		s.mu.Unlock()
		_, _ = s.out.Write(line) // there is nowhere to report a failure
		s.mu.Lock()
		s.size -= len(line)
		if dropped := s.dropped; dropped > 0 && s.size <= capacity/2 {
			s.dropped = 0
			s.mu.Unlock()
			s.OnDrop(dropped)
			s.mu.Lock()
		}
	}
	close(s.drained)
	s.queue, s.drained = nil, nil
}

// Flush waits until all that is queued has been written, or for timeout.
func (s *Sink) Flush(timeout time.Duration) {
	s.mu.Lock()
	drained := s.drained
	s.mu.Unlock()
	if drained != nil {
		select {
		case <-drained:
		case <-time.After(timeout):
		}
	}
}
