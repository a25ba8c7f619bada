package supervisor

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

// scatter prints four pids: its own, a child's, and those of two orphans in
// sessions of their own, one of them without the environment.
const scatter = `echo $$; sleep 600 & echo $!
(setsid sh -c 'echo $$; exec sleep 600' &)
(env -i setsid sh -c 'echo $$; exec sleep 600' &)
`

// untilTold waits until the test has made the file "go".
const untilTold = "until [ -e go ]; do sleep 0.01; done; "

func (h *host) tell() { check(h, os.WriteFile(h.path("go"), nil, 0o644)) }

const (
	usr1 = int32(unix.SIGUSR1)
	usr2 = int32(unix.SIGUSR2)
)

func TestControlWithoutCgroups(t *testing.T) { testControl(t, withoutCgroups) }

// testControl holds for every kind of pen.
func testControl(t *testing.T, setup setup) {
	t.Parallel()
	for name, test := range map[string]func(*host){
		"leftovers die with their own task":     testLeftovers,
		"kill at any moment":                    testKillAtAnyMoment,
		"kill gives every descendant its grace": testGrace,
		"suspension":                            testSuspension,
		"time limit":                            testLimit,
		"signals":                               testSignals,
		"lease":                                 testLease,
		"the supervisor's death":                testSupervisorDeath,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newHost(t, setup))
		})
	}
}

func testLeftovers(h *host) {
	ending, other := h.start(h.shell(scatter+untilTold+"exit 3")), h.start(h.shell(scatter+"wait"))
	pids, others := h.pids(ending, 4), h.pids(other, 4)
	h.tell()
	h.expect(ending, model.Exited, 3)
	h.expectDead(pids)
	for _, pid := range others {
		equal(h, alive(pid), true)
	}
	h.steer(other, model.Control{Kill: true})
	h.expect(other, model.Exited, 137)
	h.expectDead(others)
}

func testKillAtAnyMoment(h *host) {
	early := h.shell("echo ran")
	h.send(Commands{Start: []Process{early}, Control: []ControlUpdate{{ID: early.ID, Control: model.Control{Kill: true}}, {ID: early.ID}}})
	h.expect(early, model.CanceledBeforeStart, model.NoCode)

	var tasks []Process
	for i := range 40 {
		p := h.start(h.shell("echo $$; exec sleep 600"))
		time.Sleep(time.Duration(i) * 50 * time.Microsecond)
		h.steer(p, model.Control{Kill: true, Grace: time.Hour})
		tasks = append(tasks, p)
	}
	for _, p := range append(tasks, early) {
		if h.await(p, model.Ended).Outcome == model.CanceledBeforeStart {
			equal(h, h.output(p), "")
		} else {
			h.expect(p, model.Exited, 143)
		}
	}
}

func testGrace(h *host) {
	p := h.start(h.shell(`setsid sh -c 'trap "sleep 0.1; echo tidy; exit" TERM; echo ready; while :; do sleep 0.01; done' & wait`))
	h.awaitOutput(p, "ready")
	h.steer(p, model.Control{Suspend: true})
	h.pass(0)
	h.steer(p, model.Control{Suspend: true, Kill: true, Grace: time.Hour})
	h.expect(p, model.Exited, 143)
	contains(h, h.output(p), "tidy")

	deaf := h.start(h.shell(`trap "" TERM; ` + scatter + "wait"))
	pids := h.pids(deaf, 4)
	h.steer(deaf, model.Control{Kill: true, Grace: 50 * time.Millisecond})
	h.expect(deaf, model.Exited, 137)
	h.expectDead(pids)
}

func testSuspension(h *host) {
	p := h.shell(`(setsid sh -c 'while :; do echo tick; sleep 0.01; done' &); sleep 600`)
	p.Control.Suspend = true
	h.start(p)
	h.pass(50 * time.Millisecond)
	equal(h, h.statuses[p.ID].Phase, model.Starting)
	h.steer(p, model.Control{})
	h.awaitOutput(p, "tick")

	h.steer(p, model.Control{Suspend: true})
	var before string
	h.eventually("the ticks have stopped", func() bool {
		before = h.output(p)
		h.pass(200 * time.Millisecond)
		return h.output(p) == before
	})
	h.steer(p, model.Control{})
	h.awaitOutput(p, before+"tick")

	h.steer(p, model.Control{Suspend: true})
	h.pass(0)
	h.steer(p, model.Control{Suspend: true, Signals: []int32{int32(unix.SIGKILL)}})
	h.expect(p, model.Exited, 137)
}

func testLimit(h *host) {
	p := h.command("sleep", "600")
	p.Control = model.Control{Limit: 20 * time.Millisecond, Grace: time.Hour}
	contains(h, h.expect(h.start(p), model.TimedOut, 143).Detail, "time limit")

	p = h.command("sleep", "600")
	p.Control.Limit = time.Hour
	h.await(h.start(p), model.Running)
	h.steer(p, model.Control{Limit: time.Hour, Suspend: true})
	h.steer(p, model.Control{Limit: 20 * time.Millisecond})
	h.expect(p, model.TimedOut, 137)
}

func testSignals(h *host) {
	unprepared := h.command("sleep", "600")
	unprepared.Control.Signals = []int32{usr2}
	h.expect(h.start(unprepared), model.Exited, 128+usr2)

	// However slow the host, the rest get to set their traps.
	patient := h.setup
	patient.HandlerTimeout = time.Hour
	h = newHost(h.TB, patient)

	// The signals are there before the task is, and the traps come late.
	p := h.shell(`sleep 0.15; trap "echo got-2" USR2; trap "echo got-1" USR1; while :; do sleep 1 & wait; done`)
	p.Control.Signals = []int32{usr1}
	h.start(p)
	h.awaitOutput(p, "got-1\n")
	control := model.Control{Signals: []int32{usr1, usr2, usr1}}
	h.steer(p, control)
	h.steer(p, p.Control) // a stale one
	h.steer(p, control)
	h.eventually("three have arrived", func() bool { return strings.Count(h.output(p), "got") >= 3 })
	h.pass(2 * core.SignalGap)
	equal(h, strings.Count(h.output(p), "got-1"), 2)
	equal(h, strings.Count(h.output(p), "got-2"), 1)

	apart := h.start(h.shell(`trap : USR1; setsid sh -c 'trap "exit 5" USR1; echo ready; while :; do sleep 0.01; done'; exit $?`))
	h.awaitOutput(apart, "ready")
	h.steer(apart, model.Control{Signals: []int32{usr1}})
	h.expect(apart, model.Exited, 5)
}

func testLease(h *host) {
	leased := func(text string) Process {
		p := h.shell(text)
		p.Leased, p.Control.Grace = true, time.Hour
		return p
	}
	h.expect(h.start(leased("true")), model.CanceledBeforeStart, model.NoCode)

	p, ordinary := leased(`trap "" TERM; `+scatter+"wait"), h.shell(untilTold)
	h.send(Commands{Lease: clock.Boot() + time.Hour, Start: []Process{p, ordinary}})
	pids := h.pids(p, 4)
	h.steer(p, model.Control{Suspend: true})
	h.send(Commands{Lease: clock.Boot() + 50*time.Millisecond})
	h.conn.Close() // it needs no agent
	for _, pid := range pids {
		h.awaitDeath(pid)
	}
	h.connect()
	contains(h, h.expect(p, model.Lost, 137).Detail, "lease ran out")
	h.expect(h.start(leased("true")), model.CanceledBeforeStart, model.NoCode)

	// A renewal that comes too late revives nothing.
	p = leased("sleep 600")
	h.send(Commands{Lease: clock.Boot() + time.Hour, Start: []Process{p}})
	h.await(p, model.Running)
	h.send(Commands{Lease: 1})
	h.send(Commands{Lease: clock.Boot() + time.Hour})
	h.expect(p, model.Lost, 137)
	h.tell()
	h.expect(ordinary, model.Exited, 0)
}

func testSupervisorDeath(h *host) {
	done, frozen, running := h.shell("exit 4"), h.shell(scatter+"wait"), h.command()
	running.Script = scatter + `echo "$0" >script; wait`
	h.send(Commands{Start: []Process{done, frozen, running}})
	h.await(done, model.Ended)
	pids := append(h.pids(running, 4), h.pids(frozen, 4)...)
	var script []byte
	h.eventually("the script has told its name", func() bool {
		script, _ = os.ReadFile(h.path("script"))
		return len(script) > 0
	})
	h.steer(frozen, model.Control{Suspend: true})
	h.pass(0)

	boot := h.hello.Boot
	check(h, unix.Kill(h.pid, unix.SIGKILL))
	h.awaitDeath(pids[0]) // with no help from the next supervisor
	h.conn.Close()
	h.connect()
	h.expectDead(pids)
	equal(h, h.hello.Boot, boot)
	equal(h, h.statuses[running.ID].Outcome, model.Lost)
	equal(h, h.statuses[frozen.ID].Outcome, model.Lost)
	equal(h, h.statuses[done.ID].Code, 4)
	_, err := os.Stat(strings.TrimSpace(string(script)))
	equal(h, os.IsNotExist(err), true)
}

func TestAWarningForTheFirstProcessAloneComesOnce(t *testing.T) {
	h := newHost(t, withoutCgroups)
	p := h.shell(`trap 'echo warned' USR1; trap 'kill -0 $! && echo spared; exit' USR2; sleep 600 & echo ready; while :; do wait $! || kill -0 $! || exit 9; done`)
	h.awaitOutput(h.start(p), "ready")
	control := model.Control{Warn: int32(unix.SIGUSR1) | model.FirstProcessOnly, WarnAt: time.Millisecond}
	h.steer(p, control)
	h.awaitOutput(p, "warned")
	control.Signals = []int32{int32(unix.SIGUSR2) | model.FirstProcessOnly}
	h.steer(p, control)
	h.await(p, model.Ended)
	equal(t, strings.Join(strings.Fields(h.output(p)), " "), "ready warned spared")
}
