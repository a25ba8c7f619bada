package attach

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

const (
	interrupt = int32(syscall.SIGINT)
	// submitReplyWait is how long a signal waits for the submit to return the job's id, which the kill needs.
	submitReplyWait = 2 * time.Second
	// killReplyWait is how long the Ctrl-C that exits waits for the cluster to answer the earlier kill.
	killReplyWait = time.Second
)

// Reaction is what a signal to this process does to the tasks. 0 is nothing.
type Reaction uint8

// The reactions. Interrupt may be combined with either of the others.
const (
	Interrupt Reaction = 1 << iota // SIGINT
	Kill                           // with the cluster's grace period
	Abort                          // SIGKILL
)

// signalHandler turns this process's signals into requests to the cluster. By default the first Ctrl-C is
// passed on, the second kills, and the third exits without waiting.
type signalHandler struct {
	session   *Session
	signals   chan os.Signal
	relayed   chan os.Signal // holds the signals of Session.Relay, from before there is a task to send them to
	targetSet chan struct{}  // closed once the fields below are set
	cancel    context.CancelCauseFunc

	target          string // "job 17" or "the step", for messages
	interrupt, kill func() error
}

// watchSignals returns a context that ends when a signal or a failed kill makes the session give up.
func (s *Session) watchSignals(ctx context.Context) (context.Context, *signalHandler) {
	w := &signalHandler{session: s, signals: make(chan os.Signal, 4), relayed: make(chan os.Signal, len(s.Relay)), targetSet: make(chan struct{})}
	ctx, w.cancel = context.WithCancelCause(ctx)
	s.output.broken, s.sigHandler = make(chan struct{}), w

	// With these ignored, a write to a closed pipe and a background read of the terminal return errors, and do not stop this process.
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTTIN)
	signal.Notify(w.signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(w.signals, syscall.SIGHUP)
	}
	for _, relayed := range s.Relay {
		signal.Notify(w.relayed, relayed)
	}
	go w.run(ctx)
	return ctx, w
}

func (w *signalHandler) stop() {
	signal.Stop(w.signals)
	signal.Stop(w.relayed)
	w.cancel(nil)
}

// forward sets the target of the signals, once the job or step exists, and relays signals to it until ctx ends.
func (w *signalHandler) forward(ctx context.Context, target string, send func(signal int32) error, interrupt, kill func() error) {
	w.target, w.interrupt, w.kill = target, interrupt, kill
	close(w.targetSet)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case received := <-w.relayed:
				if err := send(int32(received.(syscall.Signal))); err != nil && ctx.Err() == nil {
					w.session.note("the signal %q was not passed on: %v", received, err)
				}
			}
		}
	}()
}

func (w *signalHandler) run(ctx context.Context) {
	broken, interrupted, killed := w.session.output.broken, false, false
	killAnswered := make(chan struct{}) // closed when the cluster has answered the kill
	for {
		var received os.Signal
		select {
		case received = <-w.signals:
		case <-broken:
			broken = nil
		case <-ctx.Done():
			return
		}
		select {
		case <-w.targetSet:
		case <-time.After(submitReplyWait):
			w.cancel(nil)
			return
		}
		switch ctrlC := received == syscall.SIGINT; {
		case killed && ctrlC:
			// Signals can come in pairs, as from timeout(1), and exiting now would cancel the kill.
			select {
			case <-killAnswered:
			case <-time.After(killReplyWait):
			}
			w.cancel(killTriedError{fmt.Errorf("left without waiting; %s may still be running", w.target)})
		case killed:
		default:
			reaction := w.reactionTo(received, interrupted)
			interrupted, killed = interrupted || ctrlC, reaction&(Kill|Abort) != 0
			go w.apply(ctx, reaction, killAnswered)
		}
	}
}

// reactionTo decides what a signal does. A nil signal means that the output could not be written.
func (w *signalHandler) reactionTo(received os.Signal, interrupted bool) Reaction {
	switch s := w.session; {
	case received == nil || s.runningStep.Load() == nil:
	case s.OnSignal != nil:
		return s.OnSignal(received)
	case received == syscall.SIGINT && !interrupted:
		return Interrupt
	}
	return Kill
}

func (w *signalHandler) apply(ctx context.Context, reaction Reaction, killAnswered chan<- struct{}) {
	if reaction&Interrupt != 0 {
		w.sendInterrupt(ctx)
	}
	switch {
	case reaction&Abort != 0:
		w.sendKill(func() error { return w.abort(ctx) }, killAnswered)
	case reaction&Kill != 0:
		w.sendKill(w.kill, killAnswered)
	}
}

// abort kills the step with no grace period. If the cluster refuses that, it falls back to an ordinary kill.
func (w *signalHandler) abort(ctx context.Context) error {
	if step := w.session.runningStep.Load(); step != nil {
		_, err := api.StepKillWith.Call(ctx, w.session.Client, api.StepKillRequest{StepID: *step, Force: true})
		if err == nil || model.KindOf(err) == model.Unavailable {
			return err
		}
	}
	return w.kill()
}

func (w *signalHandler) sendInterrupt(ctx context.Context) {
	if err := w.interrupt(); err != nil && ctx.Err() == nil {
		w.session.note("%s was not interrupted: %v", w.target, err)
	}
}

func (w *signalHandler) sendKill(kill func() error, killAnswered chan<- struct{}) {
	defer close(killAnswered)
	// Any error but an outage means that there is nothing left to kill.
	if err := kill(); model.KindOf(err) == model.Unavailable {
		w.cancel(killTriedError{fmt.Errorf("%s may still be running: %w", w.target, err)})
	}
}

// killTriedError marks an error after which a kill has already been sent.
type killTriedError struct{ error }

func (g killTriedError) Unwrap() error { return g.error }

// killAfterError kills the job or step, since err has ended the session that follows it.
func (w *signalHandler) killAfterError(err error) error {
	if _, tried := errors.AsType[killTriedError](err); !tried {
		if killErr := w.kill(); model.KindOf(killErr) == model.Unavailable {
			return fmt.Errorf("%w; %s may still be running", err, w.target)
		}
	}
	return err
}
