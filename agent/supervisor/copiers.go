package supervisor

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/spawn"
	"xce/agent/supervisor/stream"
	"xce/fsm/model"
)

// copiers has a copier process for each run with attached tasks whose output also goes to files.
type copiers struct {
	mu    sync.Mutex
	byRun map[model.RunID]*copier
}

type copier struct {
	*spawn.Copier
	tasks int // how many tasks use the copier
}

// join counts one more task of a run, and returns the socket of the run's copier. It calls start if there is no copier yet.
func (c *copiers) join(run model.RunID, start func() (*spawn.Copier, error)) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRun[run] == nil {
		started, err := start()
		if err != nil {
			return 0, fmt.Errorf("cannot start a process to write output files: %w", err)
		}
		if c.byRun == nil {
			c.byRun = map[model.RunID]*copier{}
		}
		c.byRun[run] = &copier{Copier: started}
	}
	c.byRun[run].tasks++
	return c.byRun[run].Socket, nil
}

func (c *copiers) leave(run model.RunID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byRun[run].tasks--; c.byRun[run].tasks == 0 {
		c.byRun[run].Close()
		delete(c.byRun, run)
	}
}

// openCopies sends an attached task's output to its output files as well as to its stream.
func (t *task) openCopies(files *stream.Files) error {
	launch := &t.launch.Stdio
	if launch.Paths = [3]string{1: t.process.Output, 2: t.process.Error}; launch.Paths == [3]string{} {
		return nil
	}
	groups, err := t.processes.CopierGroups()
	if err != nil {
		return err
	}
	start := func() (*spawn.Copier, error) { return t.s.spawners.StartCopier(t.user(), groups, t.launch.Ulimits) }
	if launch.Copier, err = t.s.copiers.join(t.id.Run, start); err != nil {
		return err
	}
	t.onRemove(func() { t.s.copiers.leave(t.id.Run) })
	for i, path := range launch.Paths {
		switch path {
		case "":
		case launch.Paths[i-1]:
			files.Copies[i] = files.Copies[i-1]
		default:
			ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				return fmt.Errorf("cannot make a socket: %w", err)
			}
			files.Copies[i], launch.Copies[i] = &stream.Copy{Path: path, Socket: pollable(ends[0], "copy")}, t.giveToTask(ends[1])
		}
	}
	return nil
}
