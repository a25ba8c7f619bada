package spawn

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Stdio says what a task's standard input, output and error are.
type Stdio struct {
	Paths  [3]string // of the files for output and error, which may be the same
	Append bool      `cbor:",omitempty"`
	Input  string    `cbor:",omitempty"` // the path of the file for input

	// Given are descriptors that the task gets as they are; 0 for none.
	Given    [3]int
	Terminal bool `cbor:",omitempty"` // the first is its controlling terminal
	// Copies are sockets. Where a stream has both a path and a Given, what comes
	// from its socket is written to the file, by the process at the other end of Copier.
	Copies [3]int
	Copier int `cbor:",omitempty"`

	PMI int `cbor:",omitempty"` // a socket that the task gets as PMIFD
}

// descriptors returns those that travel with a request, in their order there.
func (s *Stdio) descriptors() (fds []*int) {
	for _, fd := range [...]*int{&s.Given[0], &s.Given[1], &s.Given[2], &s.Copies[1], &s.Copies[2], &s.Copier, &s.PMI} {
		if *fd != 0 {
			fds = append(fds, fd)
		}
	}
	return fds
}

// openFile is an open file on a user's file system.
type openFile struct {
	fd     int
	access access
	fifo   bool
}

// openStdio returns what the task gets, and the files that its paths name.
func (s *spawner) openStdio() (stdio, files [3]int, err error) {
	l := &s.Launch.Stdio
	fds := l.descriptors()
	if len(fds) > len(s.files) {
		return stdio, files, errors.New("a spawner has run out of descriptors")
	}
	for i, fd := range fds {
		*fd = s.files[i]
	}

	if files[0] = s.null; l.Input != "" {
		if files[0], err = s.openInput(l.Input); err != nil {
			return stdio, files, jobFault(err, "cannot open the input file %q", l.Input)
		}
	}
	for i := 1; i < 3; i++ {
		switch path := l.Paths[i]; path {
		case "":
			files[i] = s.null
		case l.Paths[i-1]:
			files[i] = files[i-1]
		default:
			if files[i], err = s.openOutput(path, l.Append); err != nil {
				return stdio, files, jobFault(err, "cannot open the output file %q", path)
			}
		}
	}
	for i := range stdio {
		if stdio[i] = files[i]; l.Given[i] != 0 {
			stdio[i] = l.Given[i]
		}
	}
	return stdio, files, nil
}

// passCopies follows the start, so that a request that is tried again passes none twice.
func (s *Stdio) passCopies(files [3]int) {
	for i, socket := range s.Copies {
		if socket != 0 { // if this fails, the file is reported as not whole
			_ = unix.Sendmsg(s.Copier, []byte{0}, unix.UnixRights(socket, files[i]), nil, unix.MSG_NOSIGNAL)
		}
	}
}

func (s *spawner) openInput(path string) (int, error) {
	if _, err := s.reach(reading, path); err != nil {
		return -1, err
	}
	at := s.page.access()
	var stat unix.Stat_t
	fifo := unix.Stat(path, &stat) == nil && isType(&stat, unix.S_IFIFO)
	if fifo { // shown with no mount, which is not at fault
		if err := s.begin(access{Verb: awaitingWriter, Path: path}); err != nil {
			return -1, err
		}
	}
	fd, _, err := openPath(path, unix.O_RDONLY|unix.O_NOCTTY)
	if err == nil {
		s.userFiles = append(s.userFiles, openFile{fd, at, fifo})
	}
	return fd, err
}

func (s *spawner) openOutput(path string, keep bool) (int, error) {
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_APPEND | unix.O_NOCTTY
	if _, err := s.reach(opening, path); err != nil {
		return -1, err
	}
	// A wait for a FIFO's reader or for a lease needs no process: the pool asks again.
	fd, stat, err := openPath(path, flags|unix.O_NONBLOCK)
	for errors.Is(err, unix.EWOULDBLOCK) || errors.Is(err, unix.ENXIO) && unix.Stat(path, &stat) == nil && isType(&stat, unix.S_IFIFO) {
		if !slices.ContainsFunc(s.userFiles, func(o openFile) bool { return o.fifo }) {
			return -1, &retry{On: s.page.access().String()}
		}
		s.page.show(access{Verb: opening, Path: path}) // with no mount, which is not at fault
		time.Sleep(time.Second / 10)                   // to close the other would end its reader's input
		fd, stat, err = openPath(path, flags|unix.O_NONBLOCK)
	}
	if errors.Is(err, unix.ELOOP) {
		err = errors.New("it is a loop of links or, like /dev/stdout, a link into /proc; name a file")
	}
	if err != nil {
		return -1, err
	}
	s.userFiles = append(s.userFiles, openFile{fd, s.page.access(), isType(&stat, unix.S_IFIFO)})
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) // blocking again
	// Not O_TRUNC: if the open hangs and the launch is cancelled, the file may become a later attempt's.
	if !keep && isType(&stat, unix.S_IFREG) && stat.Size > 0 {
		err = unix.Ftruncate(fd, 0)
	}
	return fd, err
}

func (s *spawner) closeUserFiles() {
	for _, o := range s.userFiles {
		o.access.Verb = closing
		s.page.show(o.access)
		unix.Close(o.fd)
	}
	s.userFiles = s.userFiles[:0]
	s.page.show(access{})
}
