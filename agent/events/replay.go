package events

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// A replay's memory is estimated in bytes: the size of the log entries that it read, plus eventBytes for each event,
// which covers the records that the event refers to.
const (
	eventBytes  = 512
	windowBytes = 32 << 20
	batchBytes  = 2 << 20
)

// replay moves a state forward through the log, and remembers the latest events
// so that any number of readers can share its work.
type replay struct {
	advancing sync.Mutex
	state     *state.State // the state at head; nil until it has been loaded

	mu         sync.Mutex
	tail, head uint64        // the window has the events after log index tail, up to head
	window     []entryEvents // never changed in place, so readers may keep a subslice
	size       int

	// The Stream's lock guards these.
	readers  int
	lastRead time.Time
}

// entryEvents holds the events of one log entry.
type entryEvents struct {
	index uint64
	time  model.Time
	raw   []rawEvent
	size  int
}

func (r *replay) span() (tail, head uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tail, r.head
}

// after returns the events after a log index, and the index up to which they are complete. If the window does not cover
// that index, it returns none, and the same index.
func (r *replay) after(index uint64) ([]entryEvents, uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if index < r.tail || index >= r.head {
		return nil, index
	}
	first, _ := slices.BinarySearchFunc(r.window, index+1, func(s entryEvents, index uint64) int { return cmp.Compare(s.index, index) })
	return r.window[first:], r.head
}

// advance replays one batch of the entries up to view.Index. It does nothing if head is already beyond past.
func (r *replay) advance(log Log, view *state.State, past uint64) (err error) {
	r.advancing.Lock()
	defer r.advancing.Unlock()
	_, head := r.span()
	if head > past || head >= view.Index {
		return nil
	}
	if r.state == nil {
		if r.state, err = log.StateAt(head); err != nil {
			return err
		}
	}
	var entries []entryEvents
	var unreadable error
	next, room := r.state, batchBytes
	head, err = log.Logged(head, view.Index, func(index uint64, data []byte) bool {
		var entry fsm.Entry
		if entry, unreadable = fsm.DecodeEntry(data); unreadable != nil {
			return false
		}
		var raw []rawEvent
		next, raw = applyEntry(next, index, entry)
		size := len(data) + eventBytes*len(raw)
		if len(raw) > 0 {
			entries = append(entries, entryEvents{index, next.Now, raw, size})
		}
		room -= size
		return room > 0
	})
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	if r.state = next; head == view.Index {
		r.state = view // equal to next, and shares its memory with the live state
	}
	r.extend(entries, head)
	return nil
}

// extend appends a batch to the window. It evicts old entries first, so that the reader who replayed the batch finds all of it.
func (r *replay) extend(entries []entryEvents, head uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.size > windowBytes {
		r.tail, r.size, r.window = r.window[0].index, r.size-r.window[0].size, r.window[1:]
	}
	for _, s := range entries {
		r.size += s.size
	}
	r.window, r.head = append(r.window, entries...), head
}
