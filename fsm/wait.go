package fsm

import (
	"hash/crc32"
	"sync"

	"xce/fsm/model"
	"xce/fsm/state"
)

// Changed returns a channel that is closed when the next log entry is applied. To miss
// no change, get the channel before the view.
func (f *FSM) Changed() <-chan struct{} { return f.waiters.channelFor(anyEntry) }

// WorkerChanged is like Changed, for entries that concern one worker. Rarely,
// another worker's change closes it too. A caller may simply abandon the channel.
func (f *FSM) WorkerChanged(name string) <-chan struct{} {
	return f.waiters.channelFor(workerTopic(name))
}

// JobChanged is like WorkerChanged, for a job.
func (f *FSM) JobChanged(id model.JobID) <-chan struct{} { return f.waiters.channelFor(jobTopic(id)) }

// A topic identifies one notification channel. Workers and jobs are each hashed to a fixed number of topics, which
// bounds the channels that waiters leave behind when they give up.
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

func (w *waiters) channelFor(t topic) <-chan struct{} {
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
	w.closeChannel(anyEntry)
	for _, name := range changes.Workers {
		w.closeChannel(workerTopic(name))
	}
	for _, id := range changes.Jobs {
		w.closeChannel(jobTopic(id))
	}
}

func (w *waiters) wakeAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for t := range w.channels {
		w.closeChannel(t)
	}
}

func (w *waiters) closeChannel(t topic) {
	if channel, ok := w.channels[t]; ok {
		close(channel)
		delete(w.channels, t)
	}
}
