package spawn

import (
	"fmt"
	"slices"
)

// stalls tracks the spawners that are blocked in the kernel, and what each is blocked on. It limits their number per
// path, per mount, per user and in total, so that no one user or mount can use up the pool.
type stalls struct {
	all   map[*conn]access
	ended chan struct{} // closed and replaced whenever a stall ends

	perPath, perMount int // limits on one owner's stalls on one path, and on one mount
	perOwner          int // limit on one owner's stalls anywhere
	perSharedMount    int // limit on all owners' stalls on one mount
	total             int
}

// The range of a pool's limit on stalled spawners.
const (
	MinStallLimit = 24
	MaxStallLimit = 96
)

func newStalls(limit int) stalls {
	limit = min(max(limit, MinStallLimit), MaxStallLimit)
	return stalls{
		all: map[*conn]access{}, ended: make(chan struct{}),
		perPath: 2, perMount: max(limit/16, 2), perOwner: max(limit/3, 16), perSharedMount: limit / 2, total: limit,
	}
}

func (s *stalls) remove(c *conn) {
	if _, stalled := s.all[c]; stalled {
		delete(s.all, c)
		close(s.ended)
		s.ended = make(chan struct{})
	}
}

// toAvoid returns the paths and mounts that an owner's next request must not touch, or why the request cannot be tried
// at all. The total limit does not apply to a hook, since a hook's failure would drain the host.
func (s *stalls) toAvoid(who owner, hook bool) (avoid []access, err error) {
	if len(s.all) >= s.total && !hook {
		return nil, fmt.Errorf("%d launches hang on file systems that do not answer", len(s.all))
	}
	ownStalls := 0
	avoidIfFull := func(pathOrMount access, ownLeft, totalLeft int) {
		for c, at := range s.all {
			if pathOrMount.covers(at) && at.writes() == pathOrMount.writes() {
				if totalLeft--; c.owner == who {
					ownLeft--
				}
			}
		}
		if min(ownLeft, totalLeft) <= 0 && !slices.Contains(avoid, pathOrMount) {
			avoid = append(avoid, pathOrMount)
		}
	}
	for c, at := range s.all {
		if c.owner == who {
			ownStalls++
		}
		if at.Path != "" {
			avoidIfFull(access{Verb: at.Verb, Path: at.Path}, s.perPath, s.total)
		}
		if at.Mount != "" {
			avoidIfFull(access{Verb: at.Verb, Mount: at.Mount}, s.perMount, s.perSharedMount)
		}
	}
	if ownStalls >= s.perOwner {
		return nil, &retry{On: fmt.Sprintf("waiting behind %d launches of the same user that hang", ownStalls), Avoided: true}
	}
	return avoid, nil
}
