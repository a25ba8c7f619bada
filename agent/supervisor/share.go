package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"slices"
	"strconv"

	"xce/fsm/model"
	"xce/fsm/model/units"
)

// minCap leaves the kernel room to start a process at all.
const minCap = 2 << 20

// share is the cgroups that limit what the tasks of one run use together.
type share struct {
	cgroups *cgroups
	run     model.RunID
	tasks   int
	cap     int64  // on memory; 0 if none is enforced
	memory  cgroup // empty if there is none
	cpu     cgroup // the same; it may equal memory

	reusable bool // cpu may go to another run
}

// join counts a task into its run's share, which the first task makes.
func (c *cgroups) join(p *Process) (*share, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.shares[p.ID.Run]
	if s == nil {
		s = &share{cgroups: c, run: p.ID.Run}
		if err := cmp.Or(s.limitMemory(p.Mem), s.weigh(p.Slots)); err != nil {
			s.remove()
			return nil, err
		}
		c.shares[s.run] = s
	}
	s.tasks++
	return s, nil
}

func (s *share) leave() {
	s.cgroups.mu.Lock()
	defer s.cgroups.mu.Unlock()
	if s.tasks--; s.tasks == 0 {
		delete(s.cgroups.shares, s.run)
		s.remove()
	}
}

func (s *share) remove() {
	if s.reusable {
		s.cgroups.spare, s.cpu = append(s.cgroups.spare, s.cpu), ""
	}
	for _, g := range slices.Compact([]cgroup{s.memory, s.cpu}) {
		if g != "" && !g.remove() {
			log.Printf("cannot remove the cgroup %s", g)
		}
	}
}

func (s *share) makeIn(h hierarchy) (cgroup, error) {
	g := h.root.child("run-" + s.run.String())
	return g, g.make()
}

func (s *share) limitMemory(limit int64) (err error) {
	h := s.cgroups.memory
	if h.root == "" || limit == 0 && !h.unified { // in v2 one group serves both, and measures the peak
		return nil
	}
	if s.memory, err = s.makeIn(h); err != nil || limit == 0 {
		return err
	}
	s.cap, limit = limit, max(limit, minCap)
	if h.unified {
		// Swap has a limit of its own here, so the sum holds only without any.
		return cmp.Or(s.memory.set("memory.max", limit), ifPresent(s.memory.set("memory.swap.max", 0)))
	}
	if err := s.memory.set("memory.limit_in_bytes", limit); err != nil {
		return err
	}
	if err := s.memory.set("memory.memsw.limit_in_bytes", limit); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return s.memory.set("memory.swappiness", 0) // swap is not accounted, so allow none
}

func ifPresent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (s *share) weigh(slots int64) (err error) {
	h := s.cgroups.cpu
	if h.root == "" {
		return nil
	}
	// A v1 group that serves nothing else holds only its weight, and making and
	// removing one is a large part of a short task's cost.
	reusable := slots <= 1 && !h.unified && h.root != s.cgroups.memory.root && h.root != s.cgroups.pens.root
	if spare := s.cgroups.spare; reusable && len(spare) > 0 {
		s.cpu, s.cgroups.spare, s.reusable = spare[len(spare)-1], spare[:len(spare)-1], true
		return nil
	}
	if reusable {
		s.cgroups.made++
		s.cpu = h.root.child("slot-" + strconv.Itoa(s.cgroups.made))
		err = s.cpu.make()
	} else {
		s.cpu, err = s.makeIn(h)
	}
	if err == nil {
		err = h.weigh(s.cpu, min(max(slots, 1), maxWeight/slotWeight)*slotWeight)
	}
	s.reusable = reusable && err == nil
	return err
}

// newPen makes a task's own group: within the share's, if that is in the same hierarchy.
func (c *cgroups) newPen(id model.TaskID, s *share) (pen, error) {
	parent := c.pens.root
	if c.cpu.root == parent {
		parent = s.cpu
	} else if c.memory.root == parent {
		parent = cmp.Or(s.memory, parent)
	}
	g := parent.child("task-" + id.String())
	if c.pens.unified {
		return &unifiedPen{cgroup: g}, g.make()
	}
	return freezerPen{g, c.pens}, g.make()
}

// inside calls fork in such a way that the child is born in the share's v1
// groups. Its v2 group is reached through the pen.
func (s *share) inside(fork func() error) error {
	visit := func(h hierarchy, g cgroup, do func() error) error {
		if g == "" || h.unified {
			return do()
		}
		return h.visit(g, do)
	}
	return visit(s.cgroups.cpu, s.cpu, func() error { return visit(s.cgroups.memory, s.memory, fork) })
}

// peak returns the most memory that the run has held, or 0 if it cannot say.
func (s *share) peak() int64 {
	switch {
	case s.memory == "":
		return 0
	case s.cgroups.memory.unified:
		return s.memory.number("memory.peak", "") // from Linux 5.19
	}
	return s.memory.number("memory.max_usage_in_bytes", "")
}

func (s *share) oomKills() int64 {
	switch {
	case s.cap == 0:
		return 0
	case s.cgroups.memory.unified:
		return s.memory.number("memory.events", "oom_kill ")
	}
	return s.memory.number("memory.oom_control", "oom_kill ")
}

// overMemory reports whether the cap has killed a process since oomKills was
// before. The count includes kills for the whole host's lack of memory, which
// are not the fault of a run that never came near its cap.
func (s *share) overMemory(before int64) bool {
	return s.oomKills() > before && cmp.Or(s.peak(), s.cap) >= s.cap-s.cap/8
}

func overMemoryDetail(limit int64) string {
	return fmt.Sprintf("a process was killed at the job's memory limit of %s", units.Size(limit))
}
