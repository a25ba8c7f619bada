package spawn

import (
	"fmt"
	"slices"
)

// stalls are the spawners that wait in the kernel, with what each waits for. The bounds on
// them rise from a path to the whole host, so that no one user or mount holds up the rest.
type stalls struct {
	all   map[*conn]access
	ended chan struct{} // closed and replaced whenever one ends

	perPath, perMount int // of one owner's
	perOwner          int
	perSharedMount    int // of all owners'
	total             int
}

// The range of a pool's bound on stalled spawners.
const (
	LeastStalled = 24
	MostStalled  = 96
)

func newStalls(most int) stalls {
	most = min(max(most, LeastStalled), MostStalled)
	return stalls{
		all: map[*conn]access{}, ended: make(chan struct{}),
		perPath: 2, perMount: max(most/16, 2), perOwner: max(most/3, 16), perSharedMount: most / 2, total: most,
	}
}

func (s *stalls) remove(c *conn) {
	if _, was := s.all[c]; was {
		delete(s.all, c)
		close(s.ended)
		s.ended = make(chan struct{})
	}
}

// toAvoid returns the paths and mounts that an owner's next request must keep off, or why it cannot be tried at all.
// A hook is held only to its owner's bound, since its failure would drain the host for good.
func (s *stalls) toAvoid(who owner, hook bool) (avoid []access, err error) {
	if len(s.all) >= s.total && !hook {
		return nil, fmt.Errorf("%d launches hang on file systems that do not answer", len(s.all))
	}
	own := 0
	consider := func(place access, mine, everyone int) {
		for c, at := range s.all {
			if place.covers(at) && at.writes() == place.writes() {
				if everyone--; c.owner == who {
					mine--
				}
			}
		}
		if min(mine, everyone) <= 0 && !slices.Contains(avoid, place) {
			avoid = append(avoid, place)
		}
	}
	for c, at := range s.all {
		if c.owner == who {
			own++
		}
		if at.Path != "" {
			consider(access{Verb: at.Verb, Path: at.Path}, s.perPath, s.total)
		}
		if at.Mount != "" {
			consider(access{Verb: at.Verb, Mount: at.Mount}, s.perMount, s.perSharedMount)
		}
	}
	if own >= s.perOwner {
		return nil, &retry{On: fmt.Sprintf("waiting behind %d launches of the same user that hang", own), Avoided: true}
	}
	return avoid, nil
}
