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
	socket  *net.UnixConn
	taskEnd *os.File // the task's end of the socket, until Launched
	log     *os.File // what the runtime prints
}

// Wrap changes a launch so that its command starts in a container. The first process gets the link as its standard
// input, and receives the real standard input over it.
func Wrap(launch *spawn.Launch, plan Plan) (*Link, error) {
	plan.Dir, plan.Terminal, plan.Umask, plan.Ulimits = launch.Dir, launch.Terminal, launch.Umask, launch.Ulimits
	link := new(Link)
	taskEnd, err := link.open(&plan, launch.Given[0])
	if err != nil {
		link.Close()
		return nil, fmt.Errorf("cannot prepare a container: %w", err)
	}
	launch.Args = slices.Concat([]string{selfPrefix + "exe", startArg}, launch.Args)
	launch.Given[0], launch.Terminal, launch.Ulimits = taskEnd, false, ulimit.Inherited()
	return link, nil
}

// open makes the link's socket, and sends the plan, the log and the task's input through it.
func (l *Link) open(plan *Plan, input int) (taskEnd int, err error) {
	ends, err := socketPair()
	if err != nil {
		return -1, err
	}
	own := os.NewFile(uintptr(ends[0]), "link")
	defer own.Close()
	l.taskEnd = os.NewFile(uintptr(ends[1]), "link")
	log, err := unix.MemfdCreate("xce-runtime-log", unix.MFD_CLOEXEC)
	if err != nil {
		return -1, err
	}
	l.log = os.NewFile(uintptr(log), "log")
	planFD, err := plan.save()
	if err != nil {
		return -1, err
	}
	defer unix.Close(planFD)
	if input == 0 {
		if input, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
			return -1, err
		}
		defer unix.Close(input)
	}
	if err := cmp.Or(unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1), sendFiles(ends[0], planFD, log, input)); err != nil {
		return -1, err
	}
	conn, err := net.FileConn(own)
	l.socket, _ = conn.(*net.UnixConn)
	return ends[1], err
}

// Launched closes the supervisor's copy of the task's end of the socket. Call it once the first process has started.
func (l *Link) Launched() { l.taskEnd.Close() }

// Next waits for a report, and returns it with the sender's pid. It returns an error once the command has started, and
// also if no process is left that could start it.
func (l *Link) Next() (report Report, pid int, err error) {
	data, control := make([]byte, maxReport), make([]byte, unix.CmsgSpace(unix.SizeofUcred)) // no room for descriptors, so the kernel drops any that are sent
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

// Proceed replies to a Ready report, which lets the command start.
func (l *Link) Proceed() { _, _ = l.socket.Write([]byte{0}) } // if this fails, so does Next

// HangUp makes Next return the reports that have been sent so far, and then an error.
func (l *Link) HangUp() { _ = l.socket.CloseRead() } // fails only once it is closed

// RuntimeError returns the runtime's own message about why it failed, or "".
func (l *Link) RuntimeError() string {
	info, err := l.log.Stat()
	if err != nil {
		return ""
	}
	text := make([]byte, min(info.Size(), maxReport))
	n, _ := l.log.ReadAt(text, info.Size()-int64(len(text)))
	return runtimeError(string(text[:n]))
}

// Close closes the link. It may be called more than once.
func (l *Link) Close() {
	if l.socket != nil {
		l.socket.Close()
	}
	l.taskEnd.Close()
	l.log.Close()
}
