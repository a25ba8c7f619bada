package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

const readSize = 256 << 10

// input is standard input. What one attempt has not taken goes to the next.
type input struct {
	start   sync.Once
	pieces  chan []byte // closed at the end of input
	err     error       // why it ended, once pieces is closed
	pending []byte
	ended   bool
}

// read runs until the input ends or the process does: a read cannot be cancelled.
func (in *input) read(from io.Reader) {
	defer close(in.pieces)
	buffer := make([]byte, readSize)
	for {
		n, err := from.Read(buffer)
		if n > 0 {
			in.pieces <- append([]byte(nil), buffer[:n]...)
		}
		switch {
		case errors.Is(err, syscall.EIO) && terminalOf(from) >= 0:
			time.Sleep(retryPause) // in the background, until the shell brings us forward
		case errors.Is(err, io.EOF), errors.Is(err, syscall.EBADF): // nohup leaves it open only for writing
			return
		case err != nil:
			in.err = fmt.Errorf("cannot read standard input: %w", err)
			return
		}
	}
}

// sendInput feeds rank 0 until it takes no more.
func (s *Session) sendInput(ctx context.Context, step api.StepID) error {
	in := &s.input
	in.start.Do(func() {
		in.pieces = make(chan []byte, 1)
		go in.read(s.Stdin)
	})
	for offset := int64(0); ; {
		if len(in.pending) == 0 && !in.ended {
			select {
			case piece, more := <-in.pieces:
				in.pending, in.ended = piece, !more
			case <-ctx.Done():
				return nil
			}
		}
		if in.ended && in.err != nil {
			return in.err
		}
		request := api.WriteRequest{StepID: step, Input: api.Input{Offset: offset, Data: in.pending, EOF: in.ended}}
		written, err := persist(ctx, s, api.TaskWrite, request)
		if ctx.Err() != nil || model.KindOf(err) == model.NotFound {
			return nil
		}
		if err != nil {
			return err
		}
		taken := min(max(0, written.Offset-offset), int64(len(in.pending)))
		in.pending, offset = in.pending[taken:], offset+taken
		if written.Closed {
			return nil
		}
		if in.ended {
			time.Sleep(retryPause) // it had no room for the end of input yet
		}
	}
}
