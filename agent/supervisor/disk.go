package supervisor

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

// folder is one that is being made, or has been. Its fields are set once made is closed.
type folder struct {
	disk disk
	made chan struct{}
	path string // empty if there is none
	err  error
}

var errDiskHangs = errors.New("the disk hangs")

func (d disk) make(create func() (path string, err error)) *folder {
	f := &folder{disk: d, made: make(chan struct{})}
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

// await returns the folder's path. What says what the wait is for.
func (f *folder) await(ctx context.Context, what string, stuck func(on string)) (string, error) {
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

// exists reports whether the folder has been made by now.
func (f *folder) exists() bool {
	select {
	case <-f.made:
		return f.path != ""
	default:
		return false
	}
}
