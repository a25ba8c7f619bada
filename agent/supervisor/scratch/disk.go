package scratch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"xce/agent/supervisor/core"
	"xce/fsm/model/units"
)

// disk bounds the threads that work on one of the host's own disks, and so those that hang with it.
type disk chan struct{}

func newDisk() disk { return make(disk, 4) }

// Folder is a folder that is being made, or has been. Its path and err are set once made is closed.
type Folder struct {
	disk disk
	made chan struct{}
	path string // empty if there is none
	err  error
}

var errDiskHangs = errors.New("the disk hangs")

func (d disk) make(create func() (path string, err error)) *Folder {
	f := &Folder{disk: d, made: make(chan struct{})}
	go func() {
		defer close(f.made)
		select {
		case d <- struct{}{}:
			f.path, f.err = create()
			<-d
		case <-time.After(core.DiskTimeout):
			f.err = errDiskHangs
		}
	}()
	return f
}

// Await returns the folder's path. If the wait is long, it passes what to stuck.
func (f *Folder) Await(ctx context.Context, what string, stuck func(on string)) (string, error) {
	timer, told := time.NewTimer(core.StuckAfter), false
	defer timer.Stop()
	for {
		select {
		case <-f.made:
			if !errors.Is(f.err, errDiskHangs) {
				return f.path, f.err
			}
		case <-ctx.Done():
			return "", ctx.Err()
		case <-timer.C:
			if !told {
				told = true
				stuck(what)
				timer.Reset(core.DiskTimeout - core.StuckAfter)
				continue
			}
		}
		return "", fmt.Errorf("%w: %s takes more than %s", errDiskHangs, what, units.Duration(core.DiskTimeout))
	}
}

func (d disk) do(work func()) {
	d <- struct{}{}
	defer func() { <-d }()
	work()
}

// Path returns the folder's path, once Await has succeeded.
func (f *Folder) Path() string { return f.path }

// exists reports whether the folder has been made by now.
func (f *Folder) exists() bool {
	select {
	case <-f.made:
		return f.path != ""
	default:
		return false
	}
}
