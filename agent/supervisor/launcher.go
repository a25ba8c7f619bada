package supervisor

import (
	"log"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	launchThreads  = 4                // while none hangs
	launchPatience = time.Second / 10 // with no launch done in this time, all are taken to hang
	maxNewThreads  = 64               // at a time
)

// launcher runs launches on threads that are kept for nothing else. A child
// inherits its umask, directory, signal mask and v1 cgroups from the thread that
// forks it, so each launch can set those without racing another. The threads
// never end, because the parent-death signal is sent when the thread does.
type launcher struct {
	mu     sync.Mutex
	queue  []func()
	queued bell

	work    chan func()
	threads int
	// shared is set where a sandbox forbids a thread a directory and umask of
	// its own. Launches then take turns on one thread.
	shared bool
}

func newLauncher() *launcher {
	l := &launcher{queued: newBell(), work: make(chan func())}
	l.grow(launchThreads)
	go l.dispatch()
	return l
}

// do queues a launch.
func (l *launcher) do(launch func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queue = append(l.queue, launch)
	l.queued.ring()
}

func (l *launcher) dispatch() {
	for range l.queued {
		l.mu.Lock()
		batch := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, launch := range batch {
			select {
			case l.work <- launch:
			case <-time.After(launchPatience):
				l.grow(min(l.threads, maxNewThreads))
				l.work <- launch
			}
		}
	}
}

func (l *launcher) grow(threads int) {
	for ; threads > 0 && !l.shared; threads-- {
		ready := make(chan error)
		go l.serve(ready)
		if err := <-ready; err != nil {
			log.Printf("launching one task at a time: unshare: %v", err)
			l.shared = true
		}
		l.threads++
	}
}

func (l *launcher) serve(ready chan<- error) {
	runtime.LockOSThread()
	if unix.Gettid() == os.Getpid() {
		// The main thread stands for the process in cgroups, and adopts orphans.
		go l.serve(ready)
		select {}
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil) // fails only for bad arguments
	ready <- unix.Unshare(unix.CLONE_FS)
	for launch := range l.work {
		launch()
	}
}
