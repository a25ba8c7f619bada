package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

func TestExitStatusAndOutput(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	p := h.shell(`echo out; echo err >&2; pwd; echo "$X"; cat; exit 7`)
	p.Env = append(p.Env, "X=\xff y")
	check(t, os.WriteFile(p.Output, []byte("an earlier job's output\n"), 0o644))
	status := h.expect(h.start(p), model.Exited, 7)
	equal(t, h.output(p), "out\nerr\n"+h.work+"\n\xff y\n")
	if status.Used.PeakMem <= 0 || status.Used.CPU <= 0 {
		t.Errorf("nothing was measured: %+v", status.Used)
	}

	again := h.shell("echo more; echo apart >&2; kill -9 $$")
	again.Output, again.Append = p.Output, true
	h.expect(h.start(again), model.Exited, 137)
	contains(t, h.output(again), "out\nerr\n", "y\nmore\n")
	equal(t, h.output(Process{Output: again.Error}), "apart\n")
}

func TestRepeatedStartActsOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	p := h.shell("echo ran")
	p.Append = true
	h.succeed(h.start(p))
	h.start(p)
	h.pass(0)
	equal(t, h.output(p), "ran\n")
}

func TestTaskInheritsNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t, setup{Mounts: os.DevNull, Inheritance: true})
	equal(t, h.succeed(h.command("ls", "/proc/self/fd")), "0\n1\n2\n3\n") // 3 is the listing
	contains(t, h.succeed(h.command("cat", "/proc/self/status")), "SigBlk:\t0000000000000000", "SigIgn:\t0000000000000000")
	equal(t, h.succeed(h.command("env", "-u", "OMPI_MCA_rtc", "-u", "PRTE_MCA_rtc")), "PATH=/usr/bin:/bin\n") // those two stand in for a cpuset
	equal(t, h.succeed(h.command("cat", "/proc/self/oom_score_adj")), "0\n")
	stat := strings.Fields(h.succeed(h.command("cat", "/proc/self/stat")))
	equal(t, stat[5], stat[0]) // it leads its session
}

func TestConcurrentLaunchesKeepTheirUmasks(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	var tasks []Process
	for umask := range uint32(0o100) {
		p := h.shell("umask")
		p.Umask = umask
		tasks = append(tasks, p)
	}
	h.send(Commands{Start: tasks})
	for _, p := range tasks {
		h.expect(p, model.Exited, 0)
		equal(t, h.output(p), fmt.Sprintf("%04o\n", p.Umask))
		info, err := os.Stat(p.Output)
		check(t, err)
		equal(t, info.Mode(), os.FileMode(0o666&^p.Umask))
	}
}

func TestFaultsOfTheJob(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	check(t, errors.Join(
		os.WriteFile(h.path("plain"), nil, 0o644),
		os.WriteFile(h.path("orphan"), []byte("#!/no/interpreter\n"), 0o755),
		os.Symlink("/proc/self/fd/2", h.path("link")),
	))
	for _, c := range []struct {
		change func(*Process)
		code   int32
		detail string
	}{
		{func(p *Process) { p.Args = []string{"no-such"} }, 127, `"no-such": command not found`},
		{func(p *Process) { p.Args = []string{"./no-such"} }, 127, `"./no-such": no such file`},
		{func(p *Process) { p.Args = []string{"./plain"} }, 126, `"./plain": permission denied`},
		{func(p *Process) { p.Args, p.Env = []string{"plain"}, []string{"PATH=/bin:"} }, 126, `"./plain": permission denied`},
		{func(p *Process) { p.Args = []string{"/usr"} }, 126, `"/usr": permission denied`},
		{func(p *Process) { p.Args = []string{"./orphan"} }, 127, `interpreter or loader that "./orphan" names`},
		{func(p *Process) { p.Args = nil }, 126, "no command"},
		{func(p *Process) { p.Args = []string{"true", strings.Repeat("x", 1<<20)} }, 126, "too long"},
		{func(p *Process) { p.Script = "#!/no/interpreter\n" }, 127, `"/no/interpreter": no such file`},
		{func(p *Process) { p.Dir = "/no/dir" }, 127, `working directory "/no/dir": no such file`},
		{func(p *Process) { p.Error = "/no/dir/err" }, 127, `output file "/no/dir/err": no such file`},
		{func(p *Process) { p.Output = h.work }, 126, "is a directory"},
		{func(p *Process) { p.Output = h.path("link") }, 126, "output file"},
		{func(p *Process) { p.Output = "/proc/self/comm" }, 126, "permission denied"},
	} {
		p := h.command("true")
		c.change(&p)
		status := h.expect(h.start(p), model.JobFault, c.code)
		contains(t, status.Detail, c.detail)
		if want := model.LaunchFailureInFormat1(c.code, status.Detail); status.Unlaunched != want {
			t.Errorf("%s: the failure is %q, and in the first format %q", status.Detail, status.Unlaunched, want)
		}
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	for text, want := range map[string]string{
		`echo "$#:$1"`: "2:a b\n",
		"#! /bin/sh  -e \necho 1; false || exit 0": "1\n",
		"#!/usr/bin/env sh\nhead -1 \"$0\"":        "#!/usr/bin/env sh\n",
		"#!/bin/sh\nstat -c %a \"$0\"":             "500\n",
		"[ $# = 0 ] && echo again || sh \"$0\"":    "again\n",
	} {
		p := h.command("a b", "c")
		p.Script = text
		equal(t, h.succeed(p), want)
	}

	p := h.command()
	p.Script = `printf %s "$0"`
	if _, err := os.Stat(filepath.Dir(h.succeed(p))); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the script outlives its task: %v", err)
	}

	check(t, os.WriteFile(h.path("bare"), []byte("echo no first line $1"), 0o755))
	equal(t, h.succeed(h.command("./bare", "needed")), "no first line needed\n")
}

func TestHungLaunchesHoldUpNothing(t *testing.T) {
	t.Parallel()
	h := newHost(t, withoutCgroups)
	var hung []Process
	for range 16 {
		p := h.shell("echo through")
		check(t, unix.Mkfifo(p.Output, 0o666))
		hung = append(hung, h.start(p))
	}
	h.succeed(h.command("true"))

	fifo, err := os.Open(hung[0].Output)
	check(t, err)
	defer fifo.Close()
	text, err := io.ReadAll(fifo)
	check(t, err)
	equal(t, string(text), "through\n")

	h.until("a launch says what it waits for", func() bool { return h.statuses[hung[1].ID].Detail != "" })
	equal(t, h.statuses[hung[1].ID], model.Status{ID: hung[1].ID, Phase: model.Starting, Detail: fmt.Sprintf("opening the output file %q", hung[1].Output)})
	h.steer(hung[1], model.Control{Limit: time.Second})
	h.expect(hung[1], model.TimedOut, model.NoCode)
	for _, p := range hung[2:] {
		h.steer(p, model.Control{Kill: true})
		h.expect(p, model.CanceledBeforeStart, model.NoCode)
	}
}

// BenchmarkLaunch runs 64 shells at a time, with whatever containment the host offers.
func BenchmarkLaunch(b *testing.B) {
	for name, setup := range map[string]setup{"host": {}, "without-cgroups": withoutCgroups} {
		b.Run(name, func(b *testing.B) {
			h := newHost(b, setup)
			b.ResetTimer()
			var commands Commands
			for started, ended := 0, 0; ended < b.N; {
				for ; started < min(b.N, ended+64); started++ {
					p := h.command("/bin/sh", "-c", "true")
					p.Output, p.Error, p.PrivateTmpDir = os.DevNull, os.DevNull, true
					commands.Start = append(commands.Start, p)
				}
				if len(commands.Start) > 0 {
					h.send(commands)
					commands = Commands{}
				}
				update, err := h.conn.Receive()
				check(b, err)
				for _, status := range update.Tasks {
					if status.Phase == model.Ended {
						equal(b, status.Outcome, model.Exited)
						commands.Forget = append(commands.Forget, status.ID)
						ended++
					}
				}
			}
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "launches/s")
			b.ReportMetric(float64(cpuTime(b, h.pid).Microseconds())/float64(b.N), "supervisor-µs/op")
		})
	}
}

// cpuTime is what a process has used, without its children.
func cpuTime(b *testing.B, pid int) time.Duration {
	var used unix.Timespec
	check(b, unix.ClockGettime(int32(^pid<<3|2), &used)) // the clock id that clock_getcpuclockid makes
	return time.Duration(used.Nano())
}
