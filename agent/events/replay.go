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

// What a replay remembers is weighed in bytes: those of the log that it read,
// and factWeight for each fact, with the records that the fact keeps alive.
const (
	factWeight   = 512
	windowWeight = 32 << 20
	strideWeight = 2 << 20
)

// replay moves a state forward through the log, and remembers the latest facts
// so that any number of readers can share its work.
type replay struct {
	moving sync.Mutex
	state  *state.State // at head; nil until it has been read from there

	mu         sync.Mutex
	tail, head uint64  // the window is all that happened after tail, up to head
	window     []story // only appended to and cut, so readers may keep a part
	weight     int

	// The Stream's lock guards these.
	readers  int
	lastRead time.Time
}

// story is the facts of one entry.
type story struct {
	index  uint64
	time   model.Time
	facts  []fact
	weight int
}

func (r *replay) span() (tail, head uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tail, r.head
}

// after returns the stories after an index, and the index up to which they are
// complete. That is the index itself if the window does not hold it.
func (r *replay) after(index uint64) ([]story, uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if index < r.tail || index >= r.head {
		return nil, index
	}
	first, _ := slices.BinarySearchFunc(r.window, index+1, func(s story, index uint64) int { return cmp.Compare(s.index, index) })
	return r.window[first:], r.head
}

// advance takes one stride towards a view, unless the replay is past an index already.
func (r *replay) advance(log Log, view *state.State, past uint64) (err error) {
	r.moving.Lock()
	defer r.moving.Unlock()
	_, head := r.span()
	if head > past || head >= view.Index {
		return nil
	}
	if r.state == nil {
		if r.state, err = log.StateAt(head); err != nil {
			return err
		}
	}
	var stories []story
	var unreadable error
	next, room := r.state, strideWeight
	head, err = log.Logged(head, view.Index, func(index uint64, data []byte) bool {
		var entry fsm.Entry
		if entry, unreadable = fsm.DecodeEntry(data); unreadable != nil {
			return false
		}
		var facts []fact
		next, facts = narrate(next, index, entry)
		weight := len(data) + factWeight*len(facts)
		if len(facts) > 0 {
			stories = append(stories, story{index, next.Now, facts, weight})
		}
		room -= weight
		return room > 0
	})
	if err = cmp.Or(err, unreadable); err != nil {
		return err
	}
	if r.state = next; head == view.Index {
		r.state = view // the same, and it costs no memory of its own
	}
	r.extend(stories, head)
	return nil
}

// extend makes room first, so that the reader who took a stride finds all of it.
func (r *replay) extend(stories []story, head uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.weight > windowWeight {
		r.tail, r.weight, r.window = r.window[0].index, r.weight-r.window[0].weight, r.window[1:]
	}
	for _, s := range stories {
		r.weight += s.weight
	}
	r.window, r.head = append(r.window, stories...), head
}
