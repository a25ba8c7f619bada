// Package events says what has happened in a cluster, by applying its log again.
//
// Nothing is stored, and nothing is done until somebody asks. The same log gives
// the same transitions, so every controller produces the same events in the same
// order, and a reader's whole state is a cursor that the reader keeps.
package events

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

const (
	// maxReplays bounds memory, since a replay that is behind the log holds a state of its own.
	maxReplays = 3
	// readerGrace is how long a replay is safe from eviction after a read, so that its reader can fetch the next page.
	readerGrace = 2 * time.Second
	// idleTimeout is how long after the last read all replays are dropped.
	idleTimeout = 10 * time.Minute
	// maxCatchUp is how far behind a replay may be and still be reused, in entries.
	maxCatchUp = 256

	maxPageEvents = 2000
	maxPageBytes  = 1 << 20
)

// Log is the part of a node.Node that events come from.
type Log interface {
	StoredIndexes() ([]uint64, error)
	StateAt(startingPoint uint64) (*state.State, error)
	Logged(after, upTo uint64, visit func(index uint64, data []byte) bool) (uint64, error)
}

// Stream serves any number of readers at once.
type Stream struct {
	log Log

	mu      sync.Mutex
	replays []*replay
	idle    *time.Timer
}

// NewStream returns the events of a log.
func NewStream(log Log) *Stream { return &Stream{log: log} }

// Read returns a page of events. Place is where it starts: an index, a cursor, api.FromOldest or api.FromNow.
// It does a bounded amount of work and does not wait, so the page may be empty.
func (s *Stream) Read(view *state.State, place string, query *Query) (api.EventsReply, error) {
	from, err := s.locate(view, place)
	if err != nil {
		return api.EventsReply{}, err
	}
	after := from.index - 1
	r, err := s.acquire(view, after)
	if err != nil {
		return api.EventsReply{}, err
	}
	defer s.release(r)
	if err := r.advance(s.log, view, after); err != nil {
		if err = s.abandon(r, after, err); err != nil {
			return api.EventsReply{}, err
		}
	}
	entries, head := r.after(after)
	events, next := page(entries, from, query)
	if next == (position{}) {
		if next = from; head > after {
			next = position{index: head + 1}
		}
	}
	return api.EventsReply{Events: events, From: from.String(), Cursor: next.String(), More: next.index <= view.Index, Latest: view.Index}, nil
}

// page returns the matching events. If it is full, it also says where the next begins.
func page(entries []entryEvents, from position, query *Query) (events []api.Event, next position) {
	textBytes := 0
	for _, entryEvents := range entries {
		for nth := range entryEvents.raw {
			if entryEvents.index == from.index && nth < from.nth || !query.matches(&entryEvents.raw[nth]) {
				continue
			}
			if next = (position{entryEvents.index, nth + 1}); next.nth == len(entryEvents.raw) {
				next = position{index: entryEvents.index + 1}
			}
			event := query.render(&entryEvents.raw[nth])
			event.Index, event.Cursor, event.Time = entryEvents.index, next.String(), entryEvents.time.Wall()
			events, textBytes = append(events, event), textBytes+len(event.ID)+len(event.Name)+len(event.Detail)+16*len(event.Hosts)
			if len(events) == maxPageEvents || textBytes > maxPageBytes {
				return events, next
			}
		}
	}
	return events, position{}
}

func (s *Stream) locate(view *state.State, place string) (position, error) {
	switch cmp.Or(place, api.FromOldest) {
	case api.FromNow:
		return position{index: view.Index + 1}, nil
	case api.FromOldest:
		storedIndexes, err := s.log.StoredIndexes()
		if err != nil {
			return position{}, err
		}
		return position{index: min(storedIndexes[0], view.Index) + 1}, nil
	}
	from, err := parsePosition(place)
	if err == nil && from.index > view.Index+1 {
		err = model.Errorf(model.Conflict, "the log has only reached index %d, so %s is not a place in it; is it from another cluster?", view.Index, from)
	}
	return from, err
}

// acquire returns the replay that can reach the events after an index soonest, and starts a new one if need be.
func (s *Stream) acquire(view *state.State, after uint64) (*replay, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	best, head := s.furthest(after)
	if best == nil || head < after {
		fresh := &replay{state: view, tail: after, head: after}
		if after < view.Index {
			startingPoint, err := s.startingPoint(after)
			if err != nil {
				return nil, err
			}
			fresh = &replay{tail: startingPoint, head: startingPoint}
		}
		if best == nil || head+maxCatchUp < fresh.head {
			if err := s.makeRoom(); err != nil {
				return nil, err
			}
			best, s.replays = fresh, append(s.replays, fresh)
		}
	}
	best.readers++
	return best, nil
}

// furthest returns the most advanced replay that has not yet dropped the events after an index.
func (s *Stream) furthest(after uint64) (best *replay, head uint64) {
	for _, r := range s.replays {
		if tail, reached := r.span(); tail <= after && (best == nil || reached > head) {
			best, head = r, reached
		}
	}
	return best, head
}

// startingPoint returns the latest index, up to the given one, for which the log has a stored state.
func (s *Stream) startingPoint(after uint64) (uint64, error) {
	storedIndexes, err := s.log.StoredIndexes()
	if err != nil {
		return 0, err
	}
	for _, startingPoint := range slices.Backward(storedIndexes) {
		if startingPoint <= after {
			return startingPoint, nil
		}
	}
	return 0, expired(after+1, storedIndexes[0]+1)
}

func expired(wanted, oldest uint64) error {
	return model.Errorf(model.Expired,
		"the events from index %d on are no longer all kept; list the jobs to see where they stand, and read on from %d", wanted, oldest)
}

// makeRoom evicts an idle replay if there are too many. It never evicts the most advanced, which all readers who follow
// the log share.
func (s *Stream) makeRoom() error {
	if len(s.replays) < maxReplays {
		return nil
	}
	leading, _ := s.furthest(^uint64(0))
	for i, r := range s.replays {
		if r != leading && r.readers == 0 && time.Since(r.lastRead) > readerGrace {
			s.replays = slices.Delete(s.replays, i, i+1)
			return nil
		}
	}
	return model.Errorf(model.Busy, "other readers are going through old events; try again in a moment")
}

// abandon drops a replay that has failed. It returns nil if the log was compacted and the reader can go on from a later
// stored state.
func (s *Stream) abandon(failed *replay, after uint64, cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replays = slices.DeleteFunc(s.replays, func(r *replay) bool { return r == failed })
	if !errors.Is(cause, node.ErrCompacted) {
		return cause
	}
	storedIndexes, err := s.log.StoredIndexes()
	if err != nil {
		return err
	}
	_, head := failed.span()
	switch later := slices.IndexFunc(storedIndexes, func(startingPoint uint64) bool { return startingPoint > head }); {
	case later < 0:
		return cause
	case storedIndexes[later] > after:
		return expired(after+1, storedIndexes[later]+1)
	}
	return nil
}

func (s *Stream) release(r *replay) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.readers, r.lastRead = r.readers-1, time.Now()
	if s.idle == nil {
		s.idle = time.AfterFunc(idleTimeout, s.dropReplays)
	}
	s.idle.Reset(idleTimeout)
}

func (s *Stream) dropReplays() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replays = nil
}
