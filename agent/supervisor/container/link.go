package container

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/spawn"
	"xce/agent/ulimit"
	"xce/fsm/model"
)

// Link is the supervisor's connection to a container that is starting.
type Link struct {
	socket *net.UnixConn
	theirs *os.File
	log    *os.File // what the runtime prints
}

// Wrap changes a launch so that its command starts in a container. The first process has the link as its
// standard input, and finds the real one in the link's queue.
func Wrap(launch *spawn.Launch, plan Plan) (*Link, error) {
	plan.Dir, plan.Terminal, plan.Umask, plan.Ulimits = launch.Dir, launch.Terminal, launch.Umask, launch.Ulimits
	link := new(Link)
	theirs, err := link.open(&plan, launch.Given[0])
	if err != nil {
		link.Close()
		return nil, fmt.Errorf("cannot prepare a container: %w", err)
	}
	launch.Args = slices.Concat([]string{selfPrefix + "exe", startArg}, launch.Args)
	launch.Given[0], launch.Terminal, launch.Ulimits = theirs, false, ulimit.Inherited()
	return link, nil
}

func (l *Link) open(plan *Plan, input int) (theirs int, err error) {
	ends, err := socketPair()
	if err != nil {
		return -1, err
	}
	own := os.NewFile(uintptr(ends[0]), "link")
	defer own.Close()
	l.theirs = os.NewFile(uintptr(ends[1]), "link")
	log, err := unix.MemfdCreate("xce-runtime-log", unix.MFD_CLOEXEC)
	if err != nil {
		return -1, err
	}
	l.log = os.NewFile(uintptr(log), "log")
	saved, err := plan.save()
	if err != nil {
		return -1, err
	}
	defer unix.Close(saved)
	if input == 0 {
		if input, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return -1, err
		}
		defer unix.Close(input)
	}
	if err := cmp.Or(unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1), sendFiles(ends[0], saved, log, input)); err != nil {
		return -1, err
	}
	conn, err := net.FileConn(own)
	l.socket, _ = conn.(*net.UnixConn)
	return ends[1], err
}

// Launched follows the start of the first process.
func (l *Link) Launched() { l.theirs.Close() }

// Next waits for a report, and says which process sent it. It returns an error once the command
// has started, and also if no process is left that could start it.
func (l *Link) Next() (report Report, pid int, err error) {
	data, control := make([]byte, maxReport), make([]byte, unix.CmsgSpace(unix.SizeofUcred)) // with no room for descriptors
	n, size, _, _, err := l.socket.ReadMsgUnix(data, control)
	if err != nil || n == 0 {
		return report, 0, cmp.Or(err, io.EOF)
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return report, 0, errors.New("a report has no sender")
	}
	sender, err := unix.ParseUnixCredentials(&messages[0])
	if err != nil {
		return report, 0, err
	}
	return report, int(sender.Pid), model.Decoding().Unmarshal(data[:n], &report)
}

// Proceed answers a report that is Ready.
func (l *Link) Proceed() { _, _ = l.socket.Write([]byte{0}) } // if that fails, so does Next

// HangUp has Next return what has been sent so far, and then an error.
func (l *Link) HangUp() { _ = l.socket.CloseRead() } // fails only once it is closed

// RuntimeError returns why the runtime failed, in its own words, or "".
func (l *Link) RuntimeError() string {
	info, err := l.log.Stat()
	if err != nil {
		return ""
	}
	text := make([]byte, min(info.Size(), maxReport))
	n, _ := l.log.ReadAt(text, info.Size()-int64(len(text)))
	return runtimeError(string(text[:n]))
}

// Close may be repeated.
func (l *Link) Close() {
	if l.socket != nil {
		l.socket.Close()
	}
	l.theirs.Close()
	l.log.Close()
}
