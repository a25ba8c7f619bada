package fsm

import (
	"hash/crc32"
	"sync"

	"xce/fsm/model"
	"xce/fsm/state"
)

// Changed returns a channel that the next entry closes. Get the channel first
// and the view second, and no change is missed.
func (f *FSM) Changed() <-chan struct{} { return f.waiters.on(anyEntry) }

// WorkerChanged is like Changed, for entries that concern one worker. Rarely,
// another worker's change closes it too. It need not be released.
func (f *FSM) WorkerChanged(name string) <-chan struct{} { return f.waiters.on(workerTopic(name)) }

// JobChanged is like WorkerChanged, for a job.
func (f *FSM) JobChanged(id model.JobID) <-chan struct{} { return f.waiters.on(jobTopic(id)) }

// A topic is what can be waited for. Workers and jobs each hash to a fixed number
// of them, which bounds what is left behind by waiters who give up.
type topic uint32

const (
	topicsOfEachKind       = 1 << 16
	anyEntry         topic = 2 * topicsOfEachKind
)

func jobTopic(id model.JobID) topic { return topic(id % topicsOfEachKind) }

func workerTopic(name string) topic {
	return topicsOfEachKind + topic(crc32.ChecksumIEEE([]byte(name))%topicsOfEachKind)
}

type waiters struct {
	mu       sync.Mutex
	channels map[topic]chan struct{}
}

func (w *waiters) on(t topic) <-chan struct{} {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.channels == nil {
		w.channels = map[topic]chan struct{}{}
	}
	if w.channels[t] == nil {
		w.channels[t] = make(chan struct{})
	}
	return w.channels[t]
}

func (w *waiters) wake(changes state.Changes) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.release(anyEntry)
	for _, name := range changes.Workers {
		w.release(workerTopic(name))
	}
	for _, id := range changes.Jobs {
		w.release(jobTopic(id))
	}
}

func (w *waiters) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for t := range w.channels {
		w.release(t)
	}
}

func (w *waiters) release(t topic) {
	if channel, ok := w.channels[t]; ok {
		close(channel)
		delete(w.channels, t)
	}
}
