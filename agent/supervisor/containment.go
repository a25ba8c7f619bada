package supervisor

import (
	"log"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// pen holds all the processes of one task, however they fork or detach. It is a
// v2 cgroup, a v1 freezer group, or failing those a lineage.
type pen interface {
	// admit calls fork in such a way that the child is born inside.
	admit(sys *syscall.SysProcAttr, fork func() error) error
	members() []int
	freeze(frozen bool)
	// kill sends SIGKILL to all. It may miss one that is being forked.
	kill()
	// remove does away with an empty pen, and reports whether it was empty.
	remove() bool
	// cpu returns the time that was used in a removed pen, or 0 if it cannot say.
	cpu() time.Duration
}

// containment is the best that this host offers for holding and limiting tasks.
type containment struct {
	reaper     *reaper
	cgroups    *cgroups
	lineages   *lineages // nil where cgroups serve as pens
	unenforced []string
	// turns bounds how many tasks work on their pens at once. Each such call
	// blocks a thread, and the kernel serves them one by one anyway.
	turns chan struct{}
}

func newContainment(identity string, r *reaper) *containment {
	c := &containment{reaper: r, cgroups: findCgroups(identity), turns: make(chan struct{}, 4)}
	if c.cgroups.memory.root == "" {
		c.unenforced = append(c.unenforced, "memory limits")
	}
	if c.cgroups.cpu.root == "" {
		c.unenforced = append(c.unenforced, "CPU shares")
	}
	if c.cgroups.pens.root == "" {
		c.lineages = newLineages(identity, r)
		c.unenforced = append(c.unenforced, "freezing (stop uses SIGSTOP)", "killing processes that hide from their job")
	}
	return c
}

func (c *containment) close() {
	for _, root := range c.cgroups.roots() {
		if !root.remove() {
			log.Printf("cannot remove the cgroup %s", root)
		}
	}
}

// family is the processes of one task.
type family struct {
	id       model.TaskID
	reaper   *reaper
	pen      pen
	share    *share
	oomKills int64 // in the share, before this task joined it
	script   script

	first   *child
	started time.Time
}

func (c *containment) newFamily(p *Process) (*family, error) {
	share, err := c.cgroups.join(p)
	if err != nil {
		return nil, err
	}
	f := &family{id: p.ID, reaper: c.reaper, share: share, oomKills: share.oomKills()}
	if c.lineages != nil {
		f.pen = c.lineages.newLineage(f)
	} else if f.pen, err = c.cgroups.newPen(p.ID, share); err != nil {
		share.leave()
		return nil, err
	}
	return f, nil
}

// signal reaches each process once: the first one's group in a single call,
// which no fork can slip through, and then those that have left the group.
func (f *family) signal(sig unix.Signal) {
	members := f.pen.members()
	if f.reaper.signalGroup(f.first, sig) {
		members = slices.DeleteFunc(members, func(pid int) bool {
			group, err := unix.Getpgid(pid)
			return err != nil || group == f.first.pid
		})
	}
	signalEach(members, sig)
}

func (f *family) kill() {
	f.pen.kill()
	f.reaper.signalGroup(f.first, unix.SIGKILL) // root can leave any pen
}

func signalEach(pids []int, sig unix.Signal) {
	for _, pid := range pids {
		_ = unix.Kill(pid, sig) // it may have ended since
	}
}

// survivorPatience bounds the wait for killed processes that are stuck in the
// kernel. They will never run their own code again.
const survivorPatience = 10 * time.Second

// killSurvivors ends whatever is left of an earlier supervisor's tasks. It knows
// them by their cgroups or marks, and never by a remembered pid.
func killSurvivors(identity string, last *spool) {
	// The spool may be a copy of one whose supervisor lives.
	roots := slices.DeleteFunc(slices.Clone(last.header.Cgroups), func(root cgroup) bool {
		return filepath.Base(string(root)) != identity
	})
	unfinished := false
	for _, status := range last.tasks {
		unfinished = unfinished || status.Phase != model.Ended
	}
	for began := time.Now(); time.Since(began) < survivorPatience; time.Sleep(backoff(began)) {
		var marked []int
		if unfinished {
			marked = findMarked(firstMark(identity).sameSupervisor)
			signalEach(marked, unix.SIGKILL)
		}
		roots = slices.DeleteFunc(roots, func(root cgroup) bool {
			root.kill()
			return root.remove()
		})
		if len(marked) == 0 && len(roots) == 0 {
			return
		}
	}
	log.Print("some processes of the last supervisor's tasks were killed, but have not ended")
}
