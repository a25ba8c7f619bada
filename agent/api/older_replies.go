package api

import (
	"cmp"

	"xce/agent/wire"
	"xce/fsm/model"
)

// A leader that runs xce's first release (format 1) gives the cause of a failed launch only as text. Exit statuses depend
// on that cause, so the client derives LaunchFailure from the text, and its callers need not parse it.

// upgradable is a reply with fields that such a leader leaves out, and that can be derived from its other fields.
type upgradable interface{ fromFormat1() }

func decodeReply[Reply any](answer wire.Answer) (Reply, error) {
	reply, err := wire.DecodeKnown[Reply](answer)
	if older, is := any(&reply).(upgradable); is {
		older.fromFormat1()
	}
	return reply, asError(err)
}

func (s *StepStatus) fromFormat1() {
	s.LaunchFailure = cmp.Or(s.LaunchFailure, model.LaunchFailureInFormat1(s.ExitCode, s.Detail))
}

func (j *Job) fromFormat1() {
	if j.Reason != string(ReasonLaunchFailed) || j.Details == nil || len(j.Steps) == 0 {
		return
	}
	if command := &j.Steps[0]; command.ExitCode != nil {
		command.LaunchFailure = cmp.Or(command.LaunchFailure, model.LaunchFailureInFormat1(*command.ExitCode, j.Detail))
	}
}

func (r *ListReply) fromFormat1() {
	for i := range r.Jobs {
		r.Jobs[i].fromFormat1()
	}
}
