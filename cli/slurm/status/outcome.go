package status

import (
	"cmp"
	"fmt"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
	"xce/fsm/state"
)

// exit is a status and a signal, of which at most one is not 0.
type exit struct{ status, signal int32 }

func (e exit) String() string { return fmt.Sprintf("%d:%d", e.status, e.signal) }

func (e exit) waitStatus() int32 { return e.status<<8 | e.signal }

// exitOf gives the highest of a step's tasks, or the first failure where their hosts told no more.
func exitOf(st api.Step) exit {
	switch {
	case st.WaitStatus != 0:
		return exit{status: st.WaitStatus >> 8, signal: st.WaitStatus & 0x7f}
	case st.ExitCode == nil:
		return exit{}
	}
	return exit{status: *st.ExitCode}
}

// accounted is how sacct shows a step's exit, or its job's. It takes 128 off a status that is as
// high, unless a host of the first release reported it, when it may stand for a signal.
func (e exit) accounted(st api.Step) exit {
	return either(st.WaitStatus == 0, e, exit{e.status & 0x7f, e.signal})
}

// exit is what Slurm's controller shows.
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
	return either(j.state.ended(), command, exit{})
}

// Slurm shows the low bits of two of its own error numbers as signals.
var outOfMemoryExit, setupFailedExit = exit{signal: 125}, exit{signal: 53}

// recordedExit is what Slurm's database has, where a job that Slurm ended has no status.
func (j *job) recordedExit() exit {
	return either(j.state == cancelled || j.state == timedOut, exit{}, j.exit())
}

// derivedExit is the highest status of the steps that the job started.
func (j *job) derivedExit() (worst exit) {
	for _, step := range j.steps() {
		if step.id != batchStep && step.exit.waitStatus() > worst.waitStatus() && (step.state == failed || !j.wasEnded()) {
			worst = step.exit
		}
	}
	return worst
}

// wasEnded reports whether xce has signalled the job's tasks in order to end it.
func (j *job) wasEnded() bool {
	return j.state == cancelled || j.state == timedOut || j.state == completing
}

// systemComment gives the cause of an end that was neither the job's doing nor a user's, such as a missing folder.
func (j *job) systemComment() string {
	return either(j.Reason == string(model.LaunchFailed) || j.state == nodeFail, j.Detail, "")
}

// killer names who cancelled the job.
func (j *job) killer() (string, bool) {
	name, found := strings.CutPrefix(j.Detail, state.KilledBy)
	return name, found && j.Reason == string(model.Killed)
}

const batchStep = "batch"

// step is one of a job's, under Slurm's name for it.
type step struct {
	api.Step
	id    string
	state jobState
	exit  exit
	cpus  int64
}

// steps gives the batch script a name, and numbers from 0 what srun started.
func (j *job) steps() (steps []*step) {
	for _, raw := range j.Steps {
		st := &step{Step: raw, id: number(raw.Number), cpus: j.Slots * int64(raw.Tasks)}
		switch {
		case j.via() == "srun":
			st.Name = cmp.Or(st.Name, j.Name)
		case raw.Number > 0:
			st.id = number(raw.Number - 1)
		case j.via() == "salloc":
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

func (j *job) outcomeOf(st api.Step) (jobState, exit) {
	ended := exitOf(st)
	// A host of the first release reports a signal only as 128 plus its number.
	if st.WaitStatus == 0 && ended.status > 128 && (st.Killed || j.wasEnded() || j.state == outOfMemory) {
		ended = exit{signal: ended.status - 128}
	}
	switch errno := option.ExecErrno(ended.status, j.Detail); {
	case st.EndTime == nil:
		return either(j.state == suspended, suspended, running), exit{}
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
	return either(ended.signal != 0, cancelled, failed), ended
}
