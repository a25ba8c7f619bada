package status

import (
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// controlOf returns what a command asks for, which has no action if it is none of these.
func controlOf(command string) api.ControlRequest {
	switch is := func(keyword string, least int) bool { return abbreviates(command, keyword, least) }; {
	case is("hold", 4):
		return api.ControlRequest{Action: model.ActionHold, HoldRunning: true, AdminHold: true}
	case is("holdu", 5) || is("uhold", 5):
		return api.ControlRequest{Action: model.ActionHold, HoldRunning: true, UserHold: true}
	case is("release", 3):
		return api.ControlRequest{Action: model.ActionRelease}
	case is("suspend", 2):
		return api.ControlRequest{Action: model.ActionStop}
	case is("resume", 3):
		return api.ControlRequest{Action: model.ActionResume}
	case is("requeue", 3):
		return api.ControlRequest{Action: model.ActionRequeue}
	case is("requeuehold", 9):
		return api.ControlRequest{Action: model.ActionRequeue, HoldRunning: true}
	}
	return api.ControlRequest{}
}

// obstacle says why an action does not apply to a job, if it does not.
func obstacle(request api.ControlRequest, j *job) string {
	switch action := request.Action; {
	case j.state.ended() && action == model.ActionRequeue && request.HoldRunning:
		return "Job has already finished, and xce takes requeuehold only while it runs,"
	case j.state.ended() && (action != model.ActionRequeue || j.expired):
		return "Job has already finished"
	case j.state == pending && (action == model.ActionStop || action == model.ActionRequeue):
		return "Job is pending execution"
	case j.State != model.Susp && action == model.ActionResume:
		return "Job is not suspended"
	}
	return ""
}

// steer takes ids, with or without JobId=, and JobName=NAME.
func (c *scontrol) steer(request api.ControlRequest, words []string) error {
	for _, word := range words {
		key, value, keyed := strings.Cut(word, "=")
		if keyed && (strings.EqualFold(key, "jobname") || strings.EqualFold(key, "name")) && value != "" {
			if err := c.steerOne(request, value, &query{names: []string{value}}); err != nil {
				return err
			}
			continue
		}
		ids := option.SplitList(either(keyed && abbreviates(key, "jobid", 3), value, word))
		for _, id := range either(len(ids) == 0, []string{word}, ids) {
			if q := (&query{finished: true, expired: true}); q.addIDs([]string{id}) != nil || q.steps != nil {
				c.complain("Invalid job id specified for job " + id)
			} else if err := c.steerOne(request, id, q); err != nil {
				return err
			}
		}
	}
	return nil
}

// steerOne acts on those of a job's elements that it can, and fails only if there are none.
func (c *scontrol) steerOne(request api.ControlRequest, name string, q *query) error {
	var ids, stopped []string
	cause := "Invalid job id specified"
	err := c.eachJob(q, func(j *job) {
		if blocked := obstacle(request, j); blocked != "" {
			cause = blocked
		} else if ids = append(ids, j.ID); request.Action == model.ActionRelease && j.State == model.Susp && j.state == pending {
			stopped = append(stopped, j.ID)
		}
	})
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		c.complain(cause + " for job " + name)
	}
	// A job that was stopped while it waited is shown as held, so releasing it has to resume it.
	if err := c.control(api.ControlRequest{Action: model.ActionResume}, stopped); err != nil {
		return err
	}
	if request.Action == model.ActionRequeue && request.HoldRunning {
		return c.requeueHeld(ids)
	}
	return c.control(request, ids)
}

// requeueHeld holds first, so that no job starts again in between.
func (c *scontrol) requeueHeld(ids []string) error {
	failedBefore := c.failed
	c.failed = false
	err := c.control(controlOf("hold"), ids)
	if err == nil && !c.failed {
		err = c.control(controlOf("requeue"), ids)
	}
	c.failed = c.failed || failedBefore
	return err
}

func (c *scontrol) control(request api.ControlRequest, ids []string) error {
	for request.IDs = range slices.Chunk(ids, idsPerCall) {
		reply, err := call(c.session, api.JobControl, request)
		if err != nil {
			return err
		}
		for _, refusal := range reply.Refused {
			c.complain("scontrol: error: " + either(refusal.Kind == model.Forbidden, "Access/permission denied: ", "") + refusal.Message)
		}
	}
	return nil
}
