package attach

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/term"

	"xce/agent/api"
)

// terminalOf returns a stream's descriptor if it is a terminal, and else -1.
func terminalOf(stream any) int {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return int(file.Fd())
	}
	return -1
}

// windowSize returns the size for the task's terminal, or nil if the task gets no terminal.
func (s *Session) windowSize() *api.Window {
	if !s.Terminal {
		return nil
	}
	for _, stream := range []any{s.Stdin, s.Stdout} {
		if cols, rows, err := term.GetSize(terminalOf(stream)); err == nil && cols > 0 && rows > 0 {
			return &api.Window{Rows: uint16(rows), Cols: uint16(cols)}
		}
	}
	return &api.Window{Rows: 24, Cols: 80}
}

// syncWindowSize keeps the task's terminal the size of ours, which may also have
// changed while the job waited.
func (s *Session) syncWindowSize(ctx context.Context, step api.StepID) {
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	for {
		size := s.windowSize()
		request := api.WriteRequest{StepID: step, Input: api.Input{Rows: size.Rows, Cols: size.Cols}}
		if _, err := callWithRetry(ctx, s, api.TaskWrite, request); err != nil {
			return
		}
		select {
		case <-resized:
		case <-ctx.Done():
			return
		}
	}
}

// console is the user's terminal. It is in raw mode while a task has a pseudo-terminal.
type console struct {
	mu    sync.Mutex
	fd    int
	saved *term.State // nil unless it is raw
}

// makeRaw does nothing if stdin is not a terminal.
func (c *console) makeRaw(stdin any) (restore func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fd = terminalOf(stdin)
	c.saved, _ = term.MakeRaw(c.fd)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.saved != nil {
			_ = term.Restore(c.fd, c.saved) // fails only if the terminal is gone
			c.saved = nil
		}
	}
}

// withNormalMode runs write with the terminal as the user had it, so that lines end properly.
func (c *console) withNormalMode(write func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.saved != nil && term.Restore(c.fd, c.saved) == nil {
		defer term.MakeRaw(c.fd) //nolint:errcheck // it worked before
	}
	write()
}
