package repl

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

func example(out io.Writer) Prompt {
	say := func(name string) func(string) error {
		return func(arg string) error { _, err := fmt.Fprintf(out, "%s(%s)\n", name, arg); return err }
	}
	return Prompt{
		Greeting: "hello", Label: func() string { return "> " },
		Report: func(err error) { fmt.Fprintln(out, "error:", err) },
		Commands: []Command{
			{Name: "step", Arg: "[N]", Run: say("step")},
			{Name: "fail", Run: func(string) error { return errors.New("failed") }},
			{Name: "info workers", Run: say("workers")},
			{Name: "info worker", Arg: "NAME", Run: say("worker"), Choices: func() []string { return []string{"gpu1", "gpu2", "w1"} }},
		},
	}
}

func TestPipe(t *testing.T) {
	var out strings.Builder
	in := "\ufeffstep\r\n\n# a comment\n  step   3\nfail\nstpe\nstep 1 2\ninfo worker\ninfo\ninfo worker w1\nquit\nstep"
	want := `step()
step(3)
error: failed
error: unknown command "stpe" (did you mean "step"?); help lists the commands
error: usage: step [N]
error: usage: info worker NAME
error: usage: info workers | info worker NAME
worker(w1)
`
	if err := example(&out).Run(strings.NewReader(in), &out); err != nil || out.String() != want {
		t.Errorf("got %v and\n%s", err, &out)
	}
}

func TestOtherWordsForQuit(t *testing.T) {
	for _, word := range []string{"exit", "q"} {
		var out strings.Builder
		if err := example(&out).Run(strings.NewReader(word+"\nstep"), &out); err != nil || out.Len() > 0 {
			t.Errorf("%s gives %v and %q", word, err, &out)
		}
	}
}

func FuzzLine(f *testing.F) {
	for _, seed := range []string{"step 3", " info  worker g", "# x", "stpe"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var out strings.Builder
		prompt := example(&out)
		if completed, _ := prompt.complete(line); !strings.HasPrefix(completed, line) {
			t.Errorf("Tab turns %q into %q", line, completed)
		}
		if err := prompt.execute(strings.Fields(line)); err != nil && !errors.Is(err, errQuit) {
			prompt.Report(err)
		}
		if strings.Count(out.String(), "\n") > 1 {
			t.Errorf("%q is answered more than once: %q", line, &out)
		}
	})
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"s": "step ", "info ": "info worker", "info worker g": "info worker gpu", "info worker w": "info worker w1 ", "step ": "step ", "x": "x",
	} {
		if got, _ := example(nil).complete(line); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestTerminalCompletesAndRemembers(t *testing.T) {
	t.Setenv("TERM", "xterm")
	user, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer user.Close()
	go func() {
		defer terminal.Close()
		if err := example(terminal).Run(terminal, terminal); err != nil {
			fmt.Fprintln(terminal, err)
		}
	}()
	screen := bufio.NewReader(user)
	const up = "\x1b[A"
	for _, turn := range [][2]string{{"", "hello"}, {"i\tworker w\t\r", "worker(w1)"}, {up + "\r", "worker(w1)"}} {
		fmt.Fprint(user, turn[0])
		if shown, err := screen.ReadString('>'); err != nil || !strings.Contains(shown, turn[1]) {
			t.Fatalf("%q shows %q, %v; want %s", turn[0], shown, err, turn[1])
		}
	}
	fmt.Fprint(user, "quit\r")
	if rest, _ := io.ReadAll(screen); strings.TrimSpace(string(rest)) != "quit" {
		t.Errorf("quit shows %q", rest)
	}
}
