package integration

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"xce/integration/rig"
)

func TestControlOfAShellThroughATerminal(t *testing.T) {
	f := newFarm(t, 1)
	window, terminal, err := pty.Open()
	f.check(err)
	defer window.Close()
	defer terminal.Close()
	f.check(pty.Setsize(window, &pty.Winsize{Rows: 31, Cols: 101}))
	before, err := term.GetState(int(terminal.Fd()))
	f.check(err)
	screen, err := os.Create(f.path("screen"))
	f.check(err)
	defer screen.Close()
	go func() { _, _ = io.Copy(screen, window) }() // until the terminal is closed

	run := f.WithEnv("SHELL=/bin/sh").Command("job", "run", "--pty")
	run.Stdin, run.Stdout, run.Stderr = terminal, terminal, terminal
	run.SysProcAttr.Setpgid, run.SysProcAttr.Setsid, run.SysProcAttr.Setctty = false, true, true
	f.check(run.Start())
	press := func(keys string) {
		_, err := window.WriteString(keys)
		f.check(err)
	}
	shows := func(text string) bool {
		shown, err := os.ReadFile(screen.Name())
		f.check(err)
		return strings.Contains(string(shown), text)
	}
	rig.Eventually(t, "the terminal to be raw", func() bool {
		now, err := term.GetState(int(terminal.Fd()))
		return err == nil && *now != *before
	})

	press("echo $XCE_HOST $(stty size)\r")
	rig.Eventually(t, "the first size", func() bool { return shows("w1 31 101") })
	f.check(pty.Setsize(window, &pty.Winsize{Rows: 40, Cols: 120}))
	rig.Eventually(t, "the second size", func() bool { press("stty size\r"); return shows("40 120") })

	press("sh -c '" + idles + "'\r")
	f.awaitWords("pids", 1)
	press("\x03") // ends the command, and not the shell
	f.awaitGone("pids")

	press("sh -c '" + idles + "' &\r")
	f.awaitWords("pids", 2)
	press("exit 6\r")
	f.wantFailure("1", 6)
	if _ = run.Wait(); run.ProcessState.ExitCode() != 6 {
		t.Errorf("job run ended with %v", run.ProcessState)
	}
	f.wantLiving("pids", 0)
	if after, err := term.GetState(int(terminal.Fd())); err != nil || *after != *before {
		t.Errorf("the terminal was not restored (%v)", err)
	}
}
