package sim

import (
	"strings"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// The commands that a job can run.
const (
	works  = "work"  // exits after a while
	grinds = "grind" // the same, but never within three seconds
	serves = "serve" // runs until it is killed, or the run is closing
)

// Exit statuses after SIGKILL and SIGTERM.
const (
	codeKilled     = 128 + 9
	codeTerminated = 128 + 15
)

// task is a supervisor's task and, while its phase is Running, a real process.
type task struct {
	protocol.Process // its Control is the latest
	w                *world
	host             *host
	status           model.Status
	doomed           bool // it has no lease
	launchAt         time.Duration

	work       time.Duration // the run time after which it exits by itself
	elapsed    time.Duration // run time up to since
	since      time.Duration
	frozen     bool
	signalled  int
	terminated bool // it has had SIGTERM, and dies at diesAt with lastCode
	diesAt     time.Duration
	lastCode   int32
	outcome    model.Outcome
}

func (t *task) ended() bool { return t.status.Phase == model.Ended }

func (t *task) getenv(name string) string {
	for _, entry := range t.Env {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

func (t *task) steer(control model.Control) {
	control.Kill = control.Kill || t.Control.Kill
	if len(control.Signals) < len(t.Control.Signals) {
		control.Signals = t.Control.Signals
	}
	t.Control = control
	t.step()
}

func (t *task) wake(d time.Duration) { t.w.after(d, t.step) }

// step does what is due. Like the supervisor's watcher, it may be called at any time.
func (t *task) step() {
	switch t.status.Phase {
	case model.Starting:
		t.launch()
	case model.Running:
		t.watch()
	}
}

func (t *task) launch() {
	w := t.w
	t.host.supervisor.enforceLease()
	switch {
	case t.Control.Kill || t.doomed:
		t.end(model.Forestalled, model.NoCode)
	case t.Control.Suspend:
	case w.now < t.launchAt:
		t.wake(t.launchAt - w.now)
	case w.mishap("host cannot launch", t.host.name, 8):
		t.end(model.HostFault, model.NoCode)
	case w.mishap("launch fails", t.host.name, 8):
		t.end(model.Unlaunched, 127)
	default:
		t.since, t.outcome = w.now, model.Exited
		t.work = w.upTo(pick(w, 20*time.Millisecond, 2*time.Second, 10*time.Second))
		if t.Args[0] == grinds {
			t.work += 3 * time.Second
		}
		t.publish(model.Status{Phase: model.Running})
		w.truth.started(t)
		t.watch()
	}
}

func (t *task) watch() {
	w, want := t.w, &t.Control
	if !t.frozen {
		t.elapsed += w.now - t.since
	}
	t.since = w.now
	mortal := t.Args[0] != serves || w.closing
	switch {
	case t.doomed:
		t.end(model.Lost, codeKilled)
	case t.terminated:
		if w.now >= t.diesAt {
			t.end(t.outcome, t.lastCode)
		}
	case mortal && t.elapsed >= t.work && !t.frozen:
		t.exit()
	case want.Kill:
		t.terminate()
	case want.Limit > 0 && t.elapsed >= want.Limit:
		t.outcome = model.TimedOut
		t.terminate()
	case want.Suspend:
		t.frozen = true // signals keep until it is resumed
	default:
		t.frozen = false
		t.deliver()
		if mortal {
			t.wake(t.work - t.elapsed)
		}
		if want.Limit > 0 {
			t.wake(want.Limit - t.elapsed)
		}
	}
}

func (t *task) deliver() {
	for ; t.signalled < len(t.Control.Signals); t.signalled++ {
		t.w.truth.signalled(t, t.Control.Signals[t.signalled])
	}
}

// terminate sends SIGTERM, which the process dies of, ignores or takes as a cue to exit cleanly.
func (t *task) terminate() {
	t.deliver()
	t.terminated, t.frozen = true, false
	wait, code := t.w.latency(), pick[int32](t.w, codeTerminated, codeTerminated, 0)
	if t.w.sometimes("ignores SIGTERM") {
		wait, code = t.Control.Grace, codeKilled
	}
	t.diesAt, t.lastCode = t.w.now+wait, code
	t.wake(wait)
}

func (t *task) exit() {
	switch w := t.w; {
	case w.sometimes("overruns its memory") && w.percent(10):
		t.end(model.OverMemory, codeKilled)
	case w.sometimes("fails"):
		t.end(model.Exited, int32(w.between(1, 9)))
	default:
		t.end(model.Exited, 0)
	}
}

func (t *task) end(outcome model.Outcome, code int32) {
	t.publish(model.Status{Phase: model.Ended, Outcome: outcome, Code: code})
	t.w.truth.ended(t)
}

func (t *task) publish(status model.Status) {
	status.ID = t.ID
	t.status = status
	if t.w.trace != nil {
		t.w.logf(t.host.name, "%s", brief{status})
	}
	if l := t.host.supervisor.link; l != nil {
		l.agent.after(t.w.latency()/8, func() { l.agent.observe(l, status) })
	}
}
