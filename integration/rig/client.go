package rig

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Client runs xce commands through one agent. Its With methods return a changed copy.
type Client struct {
	t     T
	dir   string
	env   []string
	stdin string
	uid   int
	shell string
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int // -1 if it was killed, or could not start
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\nstdout: %s\nstderr: %s", r.Status, r.Stdout, r.Stderr)
}

// WithUser runs commands as another user, which takes root.
func (c Client) WithUser(uid int) Client { c.uid = uid; return c }

// WithDir runs commands in dir.
func (c Client) WithDir(dir string) Client { c.dir = dir; return c }

// WithStdin gives text to each command.
func (c Client) WithStdin(text string) Client { c.stdin = text; return c }

// WithShell runs each command from a shell that has first run script, such as "ulimit -n 99".
func (c Client) WithShell(script string) Client { c.shell = script; return c }

// WithEnv sets variables, each KEY=VALUE.
func (c Client) WithEnv(variables ...string) Client {
	c.env = slices.Concat(c.env, variables)
	return c
}

// Command prepares a command, for a caller that wants its pipes or its process.
func (c Client) Command(args ...string) *exec.Cmd {
	prefix := asUser(c.uid)
	if c.shell != "" {
		prefix = append(prefix, Shell(c.shell)...)
	}
	cmd := command(slices.Concat(prefix, []string{Binary(c.t)}, args))
	cmd.Dir, cmd.Env = c.dir, append(cmd.Env, c.env...)
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	return cmd
}

// Run runs a command, and kills it if Patience runs out. It is never fatal, so
// any goroutine may call it.
func (c Client) Run(args ...string) Result {
	var stdout, stderr strings.Builder
	cmd := c.Command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return Result{Stderr: err.Error(), Status: -1}
	}
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait() // the status tells
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Must runs a command that has to succeed, and returns its output, trimmed.
func (c Client) Must(args ...string) string {
	c.t.Helper()
	result := c.Run(args...)
	if result.Status != 0 {
		c.t.Fatalf("xce %s: %v", strings.Join(args, " "), result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Refused runs a command that has to exit with status, and to mention text on stderr.
func (c Client) Refused(status int, text string, args ...string) Result {
	c.t.Helper()
	result := c.Run(args...)
	if result.Status != status || !strings.Contains(result.Stderr, text) {
		c.t.Fatalf("xce %s: want exit status %d and %q, got %v", strings.Join(args, " "), status, text, result)
	}
	return result
}
