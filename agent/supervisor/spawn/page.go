package spawn

import (
	"fmt"
	"strings"
	"sync/atomic"
	"unsafe"

	"xce/agent/supervisor/clone"

	"golang.org/x/sys/unix"
)

// page is the memory that a spawner shares with its pool. The pool can read it even while the spawner hangs.
type page struct {
	state  atomic.Uint32 // pending, committed or cancelled
	thread atomic.Int32  // the id of the thread that serves requests; 0 until it is ready
	pid    int32         // the task's pid, which the kernel stores
	failed clone.FailedCall
	peak   atomic.Int64 // the spawner's peak RSS

	// The spawner's current access. accessCount counts the changes to it.
	accessCount atomic.Uint32
	verb        verb
	length      uint32
	names       [2*unix.PathMax + 1]byte // the path, a NUL and the mount
}

// The states of a request. It changes from pending at most once, by compare-and-swap.
const (
	pending   uint32 = iota
	committed        // set by the spawner: the task is about to start
	cancelled        // set by the pool: the task will never start
)

// verb is what a spawner is doing with a path.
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
	lookingUp // resolving the path of an output file, which only reads
	awaitingWriter
)

var verbs = [...]string{
	entering: "entering the working directory", checkingTmp: "looking at TMPDIR", searching: "looking for the program",
	loading: "reading the interpreter or loader", executing: "running the program", reading: "reading the file",
	closing: "closing the output file", opening: "opening the output file", lookingUp: "opening the output file",
	awaitingWriter: "waiting for a writer to the input file",
}

// access is one use of a path by a spawner.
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

// writes reports whether an access would block on a frozen file system.
func (a access) writes() bool { return a.Verb == opening || a.Verb == closing }

// covers reports whether other would block too, given that a has stalled.
func (a access) covers(other access) bool {
	if a.Verb == awaitingWriter && other.Verb != awaitingWriter { // other may be the writer that a is waiting for
		return false
	}
	return (a.Path == "" || a.Path == other.Path) && (a.Mount == "" || a.Mount == other.Mount) && (other.writes() || !a.writes())
}

// publish stores the spawner's current access in the page, for the pool to read.
func (p *page) publish(a access) {
	n := copy(p.names[:unix.PathMax], a.Path)
	p.names[n] = 0
	p.verb, p.length = a.Verb, uint32(n+1+copy(p.names[n+1:], a.Mount))
	p.accessCount.Add(1)
}

// access returns the spawner's current access. The result may be torn, unless accessCount is the same before and after.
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
