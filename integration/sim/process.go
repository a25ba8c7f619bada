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
	serves = "serve" // runs until it is killed, or the run is finishing
)

// Exit statuses after SIGKILL and SIGTERM.
const (
	codeKilled     = 128 + 9
	codeTerminated = 128 + 15
)

// task models a job's task in a host's kernel: a launch, and then a process.
type task struct {
	protocol.Process // its Control is the latest
	sim              *simulation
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
	sim := t.sim
	t.launching = true
	if t.launchTime += sim.latency(); sim.maybeFault("slow launch", t.host.name, 1) {
		t.launchTime += sim.upTo(3 * time.Second)
	}
	t.launchTime = max(t.launchTime, t.host.filesHungUntil-sim.now)
	if t.launchTime > core.StuckAfter {
		t.after(core.StuckAfter, func() {
			if t.launching {
				sim.stats.seen["stuck launches"]++
				t.notifyCore(core.Stuck{ID: t.ID, On: "opening a file"})
			}
		})
	}
	t.after(t.launchTime, t.start)
}

// cancelLaunch sometimes comes too late, unless the launch hangs.
func (t *task) cancelLaunch() {
	if t.launching && (t.launchTime > 10*time.Millisecond || t.sim.percent(50)) {
		t.launching = false
		t.notifyCore(core.LaunchCancelled{ID: t.ID})
	}
}

func (t *task) start() {
	if !t.launching {
		return
	}
	sim := t.sim
	switch t.launching = false; {
	case sim.maybeFault("host cannot launch", t.host.name, 8):
		t.notifyCore(core.LaunchFailed{Status: core.Ended(t.ID, model.HostFault, model.NoCode, "it cannot launch")})
	case sim.now < t.host.filesLostUntil || sim.maybeFault("launch fails", t.host.name, 8):
		t.notifyCore(core.LaunchFailed{Status: core.Ended(t.ID, model.JobFault, 127, "")})
	default:
		t.alive, t.since = true, sim.now
		t.work = sim.upTo(pick(sim, 20*time.Millisecond, 2*time.Second, 10*time.Second))
		if t.Args[0] == grinds {
			t.work += 3 * time.Second
		}
		sim.checker.started(t)
		t.host.checkHooksAllow(t)
		t.notifyCore(core.Started{ID: t.ID})
		t.step()
	}
}

// step lets the process run up to now. It may be called at any time.
func (t *task) step() {
	sim := t.sim
	if !t.frozen {
		t.elapsed += sim.now - t.since
	}
	t.since = sim.now
	switch exitsByItself := t.Args[0] != serves || sim.finishing; {
	case !t.alive || !exitsByItself || t.frozen || t.terminated:
	case t.elapsed < t.work:
		t.after(t.work-t.elapsed, t.step)
	case sim.sometimes("overruns its memory") && sim.percent(10):
		t.overMemory = true
		t.exit(pick[int32](sim, codeKilled, 0))
	case sim.sometimes("fails"):
		t.exit(int32(sim.between(1, 9)))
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
		t.sim.checker.signalled(t, number)
		t.signalled++
	}
}

// terminate sends SIGTERM, which the process dies of, ignores or takes as a cue to exit cleanly.
func (t *task) terminate() {
	if t.terminated = true; !t.sim.sometimes("ignores SIGTERM") {
		code := pick[int32](t.sim, codeTerminated, codeTerminated, 0)
		t.after(t.sim.latency(), func() { t.exit(code) })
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
			t.sim.stats.seen["tasks whose lease ran out"]++
		}
		t.sim.checker.ended(t)
	}
}

// expectKill checks that a kill takes no longer than its grace, whatever hangs on the host.
func (t *task) expectKill() {
	if t.Control.Kill && !t.awaitsKill {
		t.awaitsKill = true
		t.after(longestGrace+time.Second, func() {
			if !t.ended() {
				t.sim.fail(controlArrives, "the supervisor of %s was told to kill task %s, which has outlasted its grace", t.host.name, t.ID)
			}
		})
	}
}
