package stream

import "time"

// How long a stream waits for a client to read. Tests shorten them.
var (
	ReaderTimeout = 5 * time.Minute // while its task lives; then it stops holding the task up
	OutputTimeout = time.Minute     // after that; then it is dropped
)

// KeepAlive gives the client its full time again.
func (st *Stream) KeepAlive() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.keepAlive()
}

// Expire follows the timeout that New was given. If the client is overdue and not excused, it ends the input
// of a task that runs and stops holding that task up. For a task that has ended, it reports that the stream is to be dropped.
func (st *Stream) Expire(excused func(ended bool) bool) (drop bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	switch {
	case time.Since(st.lastRead) < st.timeout():
	case excused(st.finished):
		st.keepAlive()
	case st.finished:
		return true
	default:
		st.abandoned = true
		st.broadcast()
		if st.files != nil {
			st.files.Ends[0].Close() // which hangs a terminal up
		}
	}
	return false
}

// keepAlive starts the wait for the next reader anew.
func (st *Stream) keepAlive() {
	st.abandoned, st.lastRead = false, time.Now()
	st.timer.Reset(st.timeout())
}

func (st *Stream) timeout() time.Duration {
	if st.finished {
		return OutputTimeout
	}
	return ReaderTimeout
}
