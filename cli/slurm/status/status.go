// Package status is Slurm's commands that show and control what has been
// submitted: squeue, sacct, sstat, seff, sinfo, scancel, scontrol and sacctmgr.
//
// Workflow engines take a job's absence from a list for its end. So a command
// writes nothing until it has its whole answer, and an outage leaves no header.
package status

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"xce/agent/api"
	"xce/cli/render"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// session is one run of a command.
type session struct {
	ctx            context.Context
	name           string
	stdout, stderr io.Writer
	out            bytes.Buffer // the result so far
	failed         bool         // an error has been printed, and the command continued
	status         int          // to exit with if it fails; 0 for 1

	now        time.Time
	timeFormat string
	zoneErr    error // the result has a time, and TZ names no zone

	client    *api.Client
	policy    *api.Policy
	oldLeader *bool // whether the leader runs the first release; nil until it has been asked
	groups    map[uint32]string
}

// Run runs the named command, and returns its exit status.
func Run(ctx context.Context, client *api.Client, name string, args []string, stdout, stderr io.Writer) int {
	s := &session{ctx: ctx, client: client, name: name, stdout: stdout, stderr: stderr, now: time.Now(), timeFormat: os.Getenv("SLURM_TIME_FORMAT")}
	return s.finish(s.run(args))
}

// finish writes the result or else the error, and returns the exit status.
func (s *session) finish(err error) int {
	if err == nil || errors.Is(err, errDone) {
		err = s.flush()
	}
	if _, ok := errors.AsType[bareError](err); ok {
		s.reportError(err.Error())
	} else if model.KindOf(err) == model.Unavailable {
		s.reportError(s.name + ": error: " + option.NoContact + ": " + err.Error())
	} else if err != nil {
		s.reportError(s.name + ": error: " + err.Error())
	}
	if s.failed {
		return max(s.status, 1)
	}
	return 0
}

func (s *session) run(args []string) error {
	if _, err := strftime(s.now, s.timeFormat); err != nil {
		return fmt.Errorf("SLURM_TIME_FORMAT: %w", err)
	}
	switch s.name {
	case "squeue":
		return s.squeue(args)
	case "sacct":
		return s.sacct(args)
	case "sstat":
		return s.sstat(args)
	case "seff":
		return s.seff(args)
	case "sinfo":
		return s.sinfo(args)
	case "scancel":
		return s.scancel(args)
	case "scontrol":
		return s.scontrol(args)
	case "sacctmgr":
		return s.sacctmgr(args)
	}
	return errors.New("xce has no such command")
}

// errDone ends a command early with success, as --version does.
var errDone = errors.New("answered")

// bareError is a message that Slurm prints without the command's name, and that scripts look for.
type bareError string

func (v bareError) Error() string { return string(v) }

const invalidJobID = bareError("slurm_load_jobs error: Invalid job id specified")

func unsupported(what, name string) error {
	return fmt.Errorf("xce does not support the %s %.60q", what, name)
}

func (s *session) note(line string) { fmt.Fprintln(s.stderr, render.Safe(line)) }

// reportError prints an error. The command continues, and exits with a failure.
func (s *session) reportError(line string) {
	s.note(line)
	s.failed = true
}

func (s *session) println(line string) {
	s.out.WriteString(line)
	s.out.WriteByte('\n')
}

func (s *session) flush() error {
	if s.zoneErr != nil {
		return s.zoneErr
	}
	_, err := s.out.WriteTo(s.stdout)
	return err
}

// repeat shows something once or, given a number of seconds, until it is interrupted.
func (s *session) repeat(seconds string, show func() error) error {
	if seconds == "" {
		return show()
	}
	n, err := strconv.ParseUint(seconds, 10, 31)
	if err != nil || n == 0 {
		return fmt.Errorf("--iterate takes a number of seconds, not %.40q", seconds)
	}
	for {
		if err := show(); err != nil {
			return err
		}
		s.println("")
		if err := s.flush(); err != nil {
			return err
		}
		select {
		case <-s.ctx.Done():
			return nil
		case s.now = <-time.After(time.Duration(n) * time.Second):
			s.policy = nil
		}
	}
}

func call[Request, Reply any](s *session, endpoint api.Endpoint[Request, Reply], request Request) (Reply, error) {
	return endpoint.Call(s.ctx, s.client, request)
}

// loadPolicy fills s.policy.
func (s *session) loadPolicy() (err error) {
	if s.policy == nil {
		s.policy, err = s.client.Policy(s.ctx)
	}
	return err
}
