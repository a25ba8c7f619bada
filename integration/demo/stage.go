package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"

	"golang.org/x/term"

	"xce/agent/api"
)

const (
	bold  = "1"
	green = "32"
	cyan  = "36"
)

// stage prints the demo, and is its rig.T.
type stage struct {
	ctx      context.Context
	terminal bool
	failed   bool
	cleanups []func()
	bar      string // the progress that is showing
}

func newStage(ctx context.Context) *stage {
	return &stage{ctx: ctx, terminal: term.IsTerminal(int(os.Stdout.Fd()))}
}

// perform runs act and then the clean-ups. It reports whether all went well.
func (s *stage) perform(act func()) (ok bool) {
	apart(func() { act(); ok = true })
	for i := len(s.cleanups) - 1; i >= 0; i-- {
		apart(s.cleanups[i])
	}
	return ok && !s.failed
}

// apart gives do a goroutine that Fatalf can end.
func apart(do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		do()
	}()
	<-done
}

func (s *stage) Helper()           {}
func (s *stage) Failed() bool      { return s.failed }
func (s *stage) Cleanup(do func()) { s.cleanups = append(s.cleanups, do) }

func (s *stage) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *stage) Fatalf(format string, args ...any) {
	s.failed = true
	s.Logf("\nFAILED: "+format, args...)
	runtime.Goexit()
}

// heedInterrupt ends the act between two steps, where no agent is half started.
func (s *stage) heedInterrupt() {
	if s.ctx.Err() != nil {
		s.Logf("\nInterrupted; cleaning up.")
		runtime.Goexit()
	}
}

func (s *stage) say(format string, args ...any) {
	s.heedInterrupt()
	fmt.Printf(format+"\n", args...)
}

func (s *stage) heading(text string) { s.say("\n%s", s.paint(bold, "== "+text)) }

func (s *stage) command(line string) { s.say("%s", s.paint(cyan, "$ "+line)) }

func (s *stage) verdict(holds bool, format string, args ...any) {
	claim := fmt.Sprintf(format, args...)
	if !holds {
		s.Fatalf("this check did not hold: %s", claim)
	}
	s.say("%s  %s", s.paint(green, "ok"), claim)
}

func (s *stage) progress(counts api.Counts) {
	s.heedInterrupt()
	const width = 40
	filled := int(width * counts.Done / counts.Total)
	s.bar = fmt.Sprintf("[%-*s] %d of %d done, %d running", width, strings.Repeat("#", filled), counts.Done, counts.Total, counts.Running)
	if s.terminal {
		fmt.Print("\r", s.bar)
	}
}

func (s *stage) endProgress() {
	if s.terminal {
		fmt.Println()
	} else {
		fmt.Println(s.bar)
	}
}

func (s *stage) paint(style, text string) string {
	if !s.terminal || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}
