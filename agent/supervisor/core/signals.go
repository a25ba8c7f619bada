package core

import (
	"time"

	"xce/fsm/model"
)

// Linux's numbers.
const (
	sigKill = 9
	sigTerm = 15
	sigCont = 18
	sigStop = 19
)

// HandlerTimeout is how long a new task has to set a handler, before a pending signal is sent anyway. Tests lengthen it.
var HandlerTimeout = time.Second

const (
	// Handlers are not read before a task is this old, since until then they may be the shell's and not the script's.
	handlerMinAge = time.Second / 10
	handlerPoll   = time.Second / 100
	// SignalGap keeps signals apart, or the kernel would merge and reorder them.
	SignalGap = time.Second / 20
)

type signalState struct {
	signalsSent  int            // how many of the control's signals have been sent
	nextSignalAt time.Duration  // the earliest time for the next signal
	warnedAt     *time.Duration // the WarnAt that has been applied

	caught         uint64 // a bit for each signal that has a handler, as of handlersReadAt
	handlersReadAt time.Duration
}

// deliverSignals sends the next signal if it is due, and returns how long until the next is.
func (c *Core) deliverSignals(t *task) time.Duration {
	for signals := t.control.Signals; t.signalsSent < len(signals); t.signalsSent++ {
		if c.now < t.nextSignalAt {
			return t.nextSignalAt - c.now
		}
		if !c.readyForSignal(t, signals[t.signalsSent]) {
			return handlerPoll
		}
		if number := signals[t.signalsSent] &^ model.FirstProcessOnly; number == sigTerm || number == sigKill {
			c.writeKillNotice(t, model.ByCancel)
		}
		c.emit(Signal{t.id, signals[t.signalsSent]})
		t.nextSignalAt = c.now + SignalGap
	}
	return never
}

// sendWarning sends the warning of the time limit if it is due, and returns how long until it is.
func (c *Core) sendWarning(t *task) time.Duration {
	switch want := t.control; {
	case want.Warn == 0 || t.warnedAt != nil && *t.warnedAt == want.WarnAt:
	case t.elapsed < want.WarnAt:
		return want.WarnAt - t.elapsed
	case !c.readyForSignal(t, want.Warn):
		return handlerPoll
	default:
		c.emit(Signal{t.id, want.Warn})
		t.warnedAt = new(want.WarnAt)
	}
	return never
}

// readyForSignal reports whether a task has had its chance to set a handler.
func (c *Core) readyForSignal(t *task, signal int32) bool {
	number, age := signal&^model.FirstProcessOnly, t.elapsed-t.startedAt
	if age >= HandlerTimeout || number == sigKill || number == sigStop || number > 0 && t.caught>>(number-1)&1 != 0 {
		return true
	}
	if age >= handlerMinAge && c.now >= t.handlersReadAt+handlerPoll {
		t.handlersReadAt = c.now
		c.emit(ReadHandlers{t.id})
	}
	return false
}

func (e HandlersRead) apply(c *Core) {
	c.update(e.ID, func(t *task) { t.caught = e.Caught })
}

func isKill(signal int32) bool { return signal&^model.FirstProcessOnly == sigKill }
