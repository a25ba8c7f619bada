package spawn

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// page is the memory that a spawner shares with its pool. It can be read however the spawner hangs.
type page struct {
	state  atomic.Uint32
	thread atomic.Int32 // the one that serves requests, once it does
	pid    int32        // of the task, from the kernel
	failed failedCall
	peak   atomic.Int64 // of the spawner's own memory

	// What the spawner is doing. Each change counts a step.
	steps  atomic.Uint32
	verb   verb
	length uint32
	names  [2*unix.PathMax + 1]byte // the path, a NUL and the mount
}

// The states of a request. Only the first of the other two is ever set.
const (
	pending   uint32 = iota
	committed        // by the spawner: the task is about to exist
	cancelled        // by the pool: it never will
)

type verb uint8

const (
	idle verb = iota
	entering
	checkingTmp
	searching
	loading
	executing
	reading
	closing
	opening
	lookingUp // a name on the way to opening, which is a read
	awaitingWriter
)

var verbs = [...]string{
	entering: "entering the working directory", checkingTmp: "looking at TMPDIR", searching: "looking for the program",
	loading: "reading the interpreter or loader", executing: "running the program", reading: "reading the file",
	closing: "closing the output file", opening: "opening the output file", lookingUp: "opening the output file",
	awaitingWriter: "waiting for a writer to the input file",
}

// access is the use of a path.
type access struct {
	Verb  verb
	Path  string
	Mount string // if it is known
}

func (a access) String() string {
	if a.Verb == idle || int(a.Verb) >= len(verbs) {
		return "waiting for the process that launches it"
	}
	return fmt.Sprintf("%s %q", verbs[a.Verb], a.Path)
}

// writes tells the uses that a frozen disk holds up from those that it does not.
func (a access) writes() bool { return a.Verb == opening || a.Verb == closing }

// covers reports whether a stall at a would hold up other too.
func (a access) covers(other access) bool {
	if a.Verb == awaitingWriter && other.Verb != awaitingWriter { // the other may be that writer
		return false
	}
	return (a.Path == "" || a.Path == other.Path) && (a.Mount == "" || a.Mount == other.Mount) && (other.writes() || !a.writes())
}

func (p *page) show(a access) {
	n := copy(p.names[:unix.PathMax], a.Path)
	p.names[n] = 0
	p.verb, p.length = a.Verb, uint32(n+1+copy(p.names[n+1:], a.Mount))
	p.steps.Add(1)
}

// access may be torn, unless steps is the same before and after.
func (p *page) access() access {
	path, mount, _ := strings.Cut(string(p.names[:min(int(p.length), len(p.names))]), "\x00")
	return access{p.verb, path, mount}
}

const pageSize = unsafe.Sizeof(page{})

// newPage returns a page, and a descriptor by which a spawner can map it too.
func newPage() (*page, int, error) {
	fd, err := unix.MemfdCreate("xce-spawner", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, -1, err
	}
	var p *page
	if err = unix.Ftruncate(fd, int64(pageSize)); err == nil {
		p, err = mapPage(fd)
	}
	if err != nil {
		unix.Close(fd)
		return nil, -1, err
	}
	return p, fd, nil
}

func mapPage(fd int) (*page, error) {
	memory, err := unix.MmapPtr(fd, 0, nil, pageSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return (*page)(memory), err
}

func (p *page) unmap() { _ = unix.MunmapPtr(unsafe.Pointer(p), pageSize) } // fails only for a bad address
