package launch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/cli/attach"
	"xce/fsm/model"
)

// reactions says what signals to srun do to its tasks.
func (c *command) reactions() func(os.Signal) attach.Reaction {
	var lastInterrupt time.Time
	return func(received os.Signal) attach.Reaction {
		switch {
		case received != syscall.SIGINT:
			c.infof("forcing job termination")
			return attach.Abort
		case c.options.Has("quit-on-interrupt") || time.Since(lastInterrupt) <= time.Second:
			c.infof("sending Ctrl-C to the tasks")
			c.infof("forcing job termination")
			return attach.Interrupt | attach.Abort
		case c.options.Has("disable-status"):
			c.infof("sending Ctrl-C to the tasks")
			return attach.Interrupt
		}
		c.infof("interrupt (one more within 1 sec to abort)")
		lastInterrupt = time.Now()
		return 0
	}
}

// orphanVariable names a step whose srun was killed. The watchdog runs srun again with it set, and that srun only kills the step.
const orphanVariable = "XCE_SRUN_ORPHAN"

// watchdogScript waits for a line. If its input ends without one, srun was killed, and the script runs a new srun.
const watchdogScript = `trap '' HUP INT QUIT TERM USR1 USR2; read -r line || exec "$0"`

// startWatchdog starts a process that kills a step, or a whole job if step has no serial, if srun is killed
// before it calls stopWatchdog. If the watchdog cannot start, the tasks outlive srun, as they outlive xce job run.
func startWatchdog(step api.StepID) (stopWatchdog func()) {
	self, err := exec.LookPath(os.Args[0]) // the link, not the binary, since the name selects the command
	if err != nil || filepath.Base(self) != "srun" {
		return func() {}
	}
	shell := exec.Command("/bin/sh", "-c", watchdogScript, self)
	shell.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d %d", orphanVariable, step.ID, step.Serial, step.Step))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // a signal to srun's whole group must spare it
	toWatchdog, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return func() {}
	}
	return func() {
		fmt.Fprintln(toWatchdog)
		_ = shell.Process.Kill() // in case it is stopped
		_ = shell.Wait()
	}
}

func (c *command) killOrphan(ctx context.Context, orphan string) error {
	var step api.StepID
	_, err := fmt.Sscan(orphan, &step.ID, &step.Serial, &step.Step)
	switch {
	case err != nil:
		return fmt.Errorf("%s is for srun's own use; unset it", orphanVariable)
	case step.Serial == 0:
		_, err = api.JobControl.Call(ctx, c.Client, api.ControlRequest{Action: model.ActionKill, IDs: []string{step.ID}})
	default:
		_, err = api.StepKillWith.Call(ctx, c.Client, api.StepKillRequest{StepID: step, Force: true})
	}
	return err
}
