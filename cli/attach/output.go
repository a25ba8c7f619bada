package attach

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
)

// maxLine is the longest line that is held back to keep it whole.
const maxLine = 1 << 20

// output is what the streams of all ranks share.
type output struct {
	mu     sync.Mutex
	err    error         // of the first write that failed; later output is discarded
	broken chan struct{} // closed once err is set
	lost   error         // set if some of the latest step's output could not be fetched
}

// write needs o.mu.
func (o *output) write(to io.Writer, data []byte) {
	if o.err != nil || len(data) == 0 {
		return
	}
	if _, o.err = to.Write(data); o.err != nil {
		close(o.broken)
	}
}

func (o *output) clearLost() { o.setLost(nil) }

func (o *output) setLost(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lost = err
}

// failure returns an error if output was lost or could not be written, so that the command does not report success.
func (o *output) failure(succeeded bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case errors.Is(o.err, syscall.EPIPE):
		return ExitStatus(128 + syscall.SIGPIPE) // the reader has stopped, as head does, and a local command would say nothing
	case o.err != nil:
		return fmt.Errorf("cannot write the job's output: %w", o.err)
	case succeeded:
		return o.lost
	}
	return nil
}

// stream is the standard output or error of one rank.
type stream struct {
	output  *output
	to      io.Writer
	byLine  bool // write only whole lines, because other ranks write too
	partial []byte
}

func (s *stream) write(data []byte) {
	readyLen := bytes.LastIndexByte(data, '\n') + 1
	if !s.byLine || readyLen == 0 && len(s.partial)+len(data) > maxLine {
		readyLen = len(data)
	}
	if readyLen > 0 {
		s.partial = append(s.partial, data[:readyLen]...)
		s.flush()
	}
	s.partial = append(s.partial, data[readyLen:]...)
}

func (s *stream) flush() {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	s.output.write(s.to, s.partial)
	s.partial = s.partial[:0]
}

// close is called after a task's last output. No other rank's output comes between its last line and that line's end.
func (s *stream) close() {
	s.output.mu.Lock()
	defer s.output.mu.Unlock()
	s.output.write(s.to, s.partial)
	s.partial = nil
	if lines, ok := s.to.(LineEnder); ok && lines.MidLine() {
		s.output.write(s.to, []byte{'\n'})
	}
}

// LineEnder is a writer from Session.Outputs that needs a final newline, if its task wrote none.
type LineEnder interface{ MidLine() bool }
