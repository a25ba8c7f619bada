package jobs

import (
	"cmp"
	"fmt"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/cli/slurm/report"
	"xce/fsm/model"
)

// exit is an exit status and a signal, of which at most one is set.
type exit struct{ status, signal int32 }

func (e exit) String() string { return fmt.Sprintf("%d:%d", e.status, e.signal) }

func (e exit) waitStatus() int32 { return e.status<<8 | e.signal }

// exitOf returns the highest wait status of a step's tasks. Workers of xce's first release report only the first failure's exit code.
func exitOf(st api.Step) exit {
	switch {
	case st.WaitStatus != 0:
		return exit{status: st.WaitStatus >> 8, signal: st.WaitStatus & 0x7f}
	case st.ExitCode == nil:
		return exit{}
	}
	return exit{status: *st.ExitCode}
}

// inSacct is how sacct shows a step's exit, or its job's. Slurm subtracts 128 from a status of 128 or more.
// A status from a worker of xce's first release, which sends no WaitStatus, is unchanged, since it may be 128 plus a signal.
func (e exit) inSacct(st api.Step) exit {
	return report.If(st.WaitStatus == 0, e, exit{e.status & 0x7f, e.signal})
}

// exit returns the exit code that squeue and scontrol show.
func (j *job) exit() exit {
	var command exit
	if len(j.Steps) > 0 {
		_, command = j.outcomeOf(j.Steps[0])
	} else if j.ExitCode != nil {
		command.status = *j.ExitCode
	}
	switch {
	case j.state == outOfMemory:
		return outOfMemoryExit
	case j.state == nodeFail || j.state == failed && command == exit{}:
		return exit{status: 1}
	}
	return report.If(j.state.ended(), command, exit{})
}

// For these two failures Slurm stores an error number of its own as the wait status, so the low bits show as a signal.
var outOfMemoryExit, setupFailedExit = exit{signal: 125}, exit{signal: 53}

// sacctExit returns the exit code that sacct shows, which is 0:0 for a job that was cancelled or timed out.
func (j *job) sacctExit() exit {
	return report.If(j.state == cancelled || j.state == timedOut, exit{}, j.exit())
}

// derivedExit is the highest status of the steps that the job started.
func (j *job) derivedExit() (worst exit) {
	for _, step := range j.steps() {
		if step.id != batchStep && step.exit.waitStatus() > worst.waitStatus() && (step.state == failed || !j.wasKilled()) {
			worst = step.exit
		}
	}
	return worst
}

// wasKilled reports whether xce has signalled the job's tasks in order to end it.
func (j *job) wasKilled() bool {
	return j.state == cancelled || j.state == timedOut || j.state == completing
}

// systemComment gives the cause of an end that was neither the job's doing nor a user's, such as a missing folder.
func (j *job) systemComment() string {
	return report.If(j.Reason == string(model.LaunchFailed) || j.state == nodeFail, j.Detail, "")
}

const batchStep = "batch"

// step is a job step with Slurm's id, state and exit code.
type step struct {
	api.Step
	id    string
	state jobState
	exit  exit
	cpus  int64
}

// steps returns a job's steps with Slurm's ids: "batch" for the script, and numbers from 0 for srun's.
func (j *job) steps() (steps []*step) {
	for _, raw := range j.Steps {
		st := &step{Step: raw, id: report.Number(raw.Number), cpus: j.Slots * int64(raw.Tasks)}
		switch {
		case j.submitCommand() == "srun":
			st.Name = cmp.Or(st.Name, j.Name)
		case raw.Number > 0:
			st.id = report.Number(raw.Number - 1)
		case j.submitCommand() == "salloc":
			continue
		default:
			st.id, st.Name = batchStep, batchStep
			if len(j.Allocation) > 0 && raw.Tasks == 1 {
				st.cpus = j.Allocation[0].Resources[model.Slots]
			}
		}
		st.state, st.exit = j.outcomeOf(raw)
		steps = append(steps, st)
	}
	return steps
}

// outcomeOf returns a step's state and exit code in Slurm's terms.
func (j *job) outcomeOf(st api.Step) (jobState, exit) {
	ended := exitOf(st)
	// A worker of xce's first release reports a signal only as 128 plus its number.
	if st.WaitStatus == 0 && ended.status > 128 && (st.Killed || j.wasKilled() || j.state == outOfMemory) {
		ended = exit{signal: ended.status - 128}
	}
	switch errno := option.ExecErrno(ended.status, st.LaunchFailure); {
	case st.EndTime == nil:
		return report.If(j.state == suspended, suspended, running), exit{}
	case st.ExitCode == nil:
		return cancelled, exit{}
	case st.Number == 0 && j.Reason == string(model.LaunchFailed):
		if errno != 0 {
			return failed, exit{status: errno}
		}
		return cancelled, setupFailedExit
	case st.OverMemory, j.state == outOfMemory && *st.ExitCode > 128 && st.WaitStatus == 0:
		return outOfMemory, outOfMemoryExit
	case *st.ExitCode == 0:
		return completed, exit{}
	}
	return report.If(ended.signal != 0, cancelled, failed), ended
}
