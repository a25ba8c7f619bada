package supervisor

import (
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/fsm/model"
)

// How long a stream waits for somebody to ask for its output. Tests shorten them.
var (
	readerPatience = 5 * time.Minute // while its task lives; then it stops holding the task up
	outputLinger   = time.Minute     // after that; then it is dropped
)

// newStream makes a task's stream. The caller holds the lock.
func (s *supervisor) newStream(id model.TaskID) {
	st := &stream{changed: make(chan struct{}), asked: time.Now()}
	st.mu.Lock()
	defer st.mu.Unlock()
	st.timer = time.AfterFunc(readerPatience, func() { s.giveUpOnReader(id, st) })
	s.streams[id] = st
}

// streamOf returns nil for a task that has no stream, none yet, or none any more.
func (s *supervisor) streamOf(id model.TaskID) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.streams[id]
}

func (s *supervisor) read(request internode.HostReadRequest) (api.ReadReply, error) {
	if st := s.streamOf(request.Task); st != nil {
		return st.read(request.Offset)
	}
	return api.ReadReply{}, unknownTask(request.Task)
}

func (s *supervisor) write(request internode.HostWriteRequest) (api.WriteReply, error) {
	if st := s.streamOf(request.Task); st != nil {
		return st.write(request.Input)
	}
	return api.WriteReply{}, unknownTask(request.Task)
}

// delivered notes that a stream no longer keeps the supervisor alive. It stays
// for a while, in case the client has to ask again.
func (s *supervisor) delivered(id model.TaskID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if st := s.streams[id]; st != nil {
		st.delivered = true
		s.idle.ring()
	}
}

// holdsOutput reports whether a client has yet to collect some. The caller holds the lock.
func (s *supervisor) holdsOutput() bool {
	for _, st := range s.streams {
		if !st.delivered {
			return true
		}
	}
	return false
}

// giveUpOnReader ends the input of a task whose reader is overdue or, if the task
// has ended, drops its output.
//
// A reader is excused while it cannot ask: it may be part of a job that is stopped,
// and it asks through the leader, which is out of reach until it has heard of the end.
func (s *supervisor) giveUpOnReader(id model.TaskID, st *stream) {
	s.mu.Lock()
	defer s.mu.Unlock()
	st.mu.Lock()
	defer st.mu.Unlock()
	control, known := s.core.Control(id)
	switch {
	case time.Since(st.asked) < st.patience():
	case known && (st.finished && s.agent != nil || !st.finished && control.Suspend):
		st.keepAlive()
	case st.finished:
		if s.streams[id] == st {
			delete(s.streams, id)
		}
		s.idle.ring()
	default:
		st.abandoned = true
		st.announce()
		if st.files != nil {
			st.files.own[0].Close() // which hangs a terminal up
		}
	}
}

// renewPatience gives a reader its full time again, since it may have been
// excused until now. The caller holds the lock.
func (s *supervisor) renewPatience(id model.TaskID) {
	if st := s.streams[id]; st != nil {
		st.mu.Lock()
		defer st.mu.Unlock()
		st.keepAlive()
	}
}

// keepAlive starts the wait for the next reader anew.
func (st *stream) keepAlive() {
	st.abandoned, st.asked = false, time.Now()
	st.timer.Reset(st.patience())
}

func (st *stream) patience() time.Duration {
	if st.finished {
		return outputLinger
	}
	return readerPatience
}
