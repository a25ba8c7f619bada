package stream

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// Files are the supervisor's ends of a task's standard input, output and error, in that order.
type Files struct {
	Ends     [3]*os.File
	Copies   [3]*Copy // nil for a stream that is not also written to a file
	Terminal bool     // Ends[0] and Ends[1] are the same terminal
}

// Close closes all the files. Closing a file twice, or a nil one, is harmless.
func (f *Files) Close() {
	for i, end := range f.Ends {
		if end.Close(); f.Copies[i] != nil {
			f.Copies[i].Socket.Close()
		}
	}
}

// Copy is a socket to a copier process, which writes what it gets to the file at Path.
type Copy struct {
	Path   string
	Socket *os.File
}

// finish waits until the copier has written everything. It returns "", or why the file is incomplete.
func (c *Copy) finish() string {
	if raw, err := c.Socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_WR) }) // if this fails, so does the read below
	}
	answer, _ := io.ReadAll(io.LimitReader(c.Socket, 200))
	if string(answer) == spawn.CopyDone {
		return ""
	}
	return fmt.Sprintf("cannot write the output file %q: %s", c.Path, cmp.Or(string(answer), "the process that wrote it was killed"))
}

// Resize sets the size of a terminal.
func Resize(terminal *os.File, size model.Window) error {
	raw, err := terminal.SyscallConn()
	if err != nil {
		return err
	}
	return cmp.Or(raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Cols})
	}), err)
}
