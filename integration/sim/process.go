package sim

import (
	"strings"
	"time"

	"xce/agent/supervisor/core"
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

// task models a job's task in a host's kernel: a launch, and then a process.
type task struct {
	protocol.Process // its Control is the latest
	w                *world
	host             *host
	status           model.Status // as its supervisor last reported it

	launching  bool
	launchTime time.Duration // how long the launch takes; a test may set an extra delay
	alive      bool
	awaitsKill bool // expectKill has set its deadline

	work       time.Duration // the run time after which it exits by itself
	elapsed    time.Duration // run time up to since
	since      time.Duration
	frozen     bool
	signalled  int
	terminated bool // it has had SIGTERM
	overMemory bool
}

func (t *task) ended() bool { return t.status.Phase == model.Ended }

func (t *task) getenv(name string) string { return getenv(&t.Process, name) }

func getenv(p *protocol.Process, name string) string {
	for _, entry := range p.Env {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}

func (t *task) notifyCore(event core.Event) { t.host.supervisor.step(event) }

func (t *task) after(d time.Duration, do func()) { t.host.supervisor.after(d, do) }

func (t *task) launch() {
	w := t.w
	t.launching = true
	if t.launchTime += w.latency(); w.mishap("slow launch", t.host.name, 1) {
		t.launchTime += w.upTo(3 * time.Second)
	}
	t.launchTime = max(t.launchTime, t.host.filesHungUntil-w.now)
	if t.launchTime > core.StuckAfter {
		t.after(core.StuckAfter, func() {
			if t.launching {
				w.tally.seen["stuck launches"]++
				t.notifyCore(core.Stuck{ID: t.ID, On: "opening a file"})
			}
		})
	}
	t.after(t.launchTime, t.start)
}

// cancelLaunch sometimes comes too late, unless the launch hangs.
func (t *task) cancelLaunch() {
	if t.launching && (t.launchTime > 10*time.Millisecond || t.w.percent(50)) {
		t.launching = false
		t.notifyCore(core.LaunchCancelled{ID: t.ID})
	}
}

func (t *task) start() {
	if !t.launching {
		return
	}
	w := t.w
	switch t.launching = false; {
	case w.mishap("host cannot launch", t.host.name, 8):
		t.notifyCore(core.LaunchFailed{Status: core.Ended(t.ID, model.HostFault, model.NoCode, "it cannot launch")})
	case w.now < t.host.filesLostUntil || w.mishap("launch fails", t.host.name, 8):
		t.notifyCore(core.LaunchFailed{Status: core.Ended(t.ID, model.Unlaunched, 127, "")})
	default:
		t.alive, t.since = true, w.now
		t.work = w.upTo(pick(w, 20*time.Millisecond, 2*time.Second, 10*time.Second))
		if t.Args[0] == grinds {
			t.work += 3 * time.Second
		}
		w.truth.started(t)
		t.host.checkHooksAllow(t)
		t.notifyCore(core.Started{ID: t.ID})
		t.step()
	}
}

// step lets the process run up to now. It may be called at any time.
func (t *task) step() {
	w := t.w
	if !t.frozen {
		t.elapsed += w.now - t.since
	}
	t.since = w.now
	switch exitsByItself := t.Args[0] != serves || w.closing; {
	case !t.alive || !exitsByItself || t.frozen || t.terminated:
	case t.elapsed < t.work:
		t.after(t.work-t.elapsed, t.step)
	case w.sometimes("overruns its memory") && w.percent(10):
		t.overMemory = true
		t.exit(pick[int32](w, codeKilled, 0))
	case w.sometimes("fails"):
		t.exit(int32(w.between(1, 9)))
	default:
		t.exit(0)
	}
}

func (t *task) freeze(frozen bool) {
	t.step()
	t.frozen = frozen
	t.step()
}

func (t *task) signal(number int32) {
	if t.alive {
		t.w.truth.signalled(t, number)
		t.signalled++
	}
}

// terminate sends SIGTERM, which the process dies of, ignores or takes as a cue to exit cleanly.
func (t *task) terminate() {
	if t.terminated = true; !t.w.sometimes("ignores SIGTERM") {
		code := pick[int32](t.w, codeTerminated, codeTerminated, 0)
		t.after(t.w.latency(), func() { t.exit(code) })
	}
}

func (t *task) exit(code int32) {
	if t.alive {
		t.alive = false
		t.notifyCore(core.Exited{ID: t.ID, Code: code})
	}
}

func (t *task) reported(status model.Status) {
	if t.status = status; t.ended() {
		t.alive, t.launching = false, false
		if status.Outcome == model.Lost && status.Code == codeKilled {
			t.w.tally.seen["tasks whose lease ran out"]++
		}
		t.w.truth.ended(t)
	}
}

// expectKill checks that a kill takes no longer than its grace, whatever hangs on the host.
func (t *task) expectKill() {
	if t.Control.Kill && !t.awaitsKill {
		t.awaitsKill = true
		t.after(longestGrace+time.Second, func() {
			if !t.ended() {
				t.w.fail(reaches, "the supervisor of %s was told to kill task %s, which has outlasted its grace", t.host.name, t.ID)
			}
		})
	}
}
