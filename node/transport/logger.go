package transport

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// repeatAfter is how long the same error stays at the debug level after it has been logged.
const repeatAfter = time.Minute

// quietLogger is the logger that Raft gets. Raft warns of every election, and reports
// an error for each call to a dead peer; xce logs those events itself, once.
type quietLogger struct {
	hclog.Logger
	lastLogged *sync.Map // when each error was last logged as an error
}

// QuietLogger moves Raft's routine and repeated messages to the debug level.
func QuietLogger(log hclog.Logger) hclog.Logger { return quietLogger{log, new(sync.Map)} }

func (q quietLogger) With(args ...any) hclog.Logger {
	return quietLogger{q.Logger.With(args...), q.lastLogged}
}

func (q quietLogger) Info(message string, args ...any) { q.Debug(message, args...) }
func (q quietLogger) Warn(message string, args ...any) { q.Debug(message, args...) }

func (q quietLogger) Error(message string, args ...any) {
	last, repeated := q.lastLogged.Load(message)
	if isRoutine(message) || repeated && time.Since(last.(time.Time)) < repeatAfter {
		q.Debug(message, args...)
		return
	}
	q.lastLogged.Store(message, time.Now())
	q.Logger.Error(message, args...)
}

// routineErrors are parts of the errors that Raft logs when a peer stops, or needs a snapshot.
var routineErrors = []string{
	"heartbeat to", "appendEntries to", "requestVote RPC", "peer has newer term",
	"decode incoming command", "flush response", "accept connection", "failed to get log",
	"failed to take snapshot", // the store reports it
}

func isRoutine(message string) bool {
	return slices.ContainsFunc(routineErrors, func(part string) bool { return strings.Contains(message, part) })
}
