package jobs

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// Control kills, stops, resumes, holds, releases, requeues or signals jobs.
func Control(ctx context.Context, c *rpc.Call, request api.ControlRequest) (api.ControlReply, error) {
	command, err := controlOf(&request)
	if err != nil {
		return api.ControlReply{}, err
	}
	result, err := c.Control(ctx, command)
	return api.ControlReply{Jobs: int(result.Count), Refused: result.Skipped}, err
}

func controlOf(r *api.ControlRequest) (*state.Control, error) {
	actions := []model.Action{model.ActionKill, model.ActionStop, model.ActionResume, model.ActionHold, model.ActionRelease, model.ActionRequeue, model.ActionSignal}
	switch {
	case !slices.Contains(actions, r.Action):
		return nil, validate.Errorf("%.40q is not an action; use one of %s", r.Action, actions)
	case r.All == (len(r.IDs) > 0):
		return nil, validate.Errorf("give either job ids or all")
	case r.Action != model.ActionSignal && (r.Signal != 0 || r.Aim != model.Aim{}):
		return nil, validate.Errorf("%s takes no signal; use the action signal", r.Action)
	case r.Action != model.ActionRequeue && r.Force:
		return nil, validate.Errorf("only requeue can be forced")
	case r.Action != model.ActionHold && (r.UserHold || r.AdminHold || r.HoldRunning):
		return nil, validate.Errorf("user_hold, admin_hold and hold_running go only with the action hold")
	case r.UserHold && r.AdminHold:
		return nil, validate.Errorf("give either user_hold or admin_hold")
	}
	targets, err := describe.ParseIDs(r.IDs)
	if err == nil {
		targets, err = withoutRepeats(targets), checkStepped(targets)
	}
	command := &state.Control{Action: r.Action, Targets: targets, All: r.All, Force: r.Force, UserHold: r.UserHold, AdminHold: r.AdminHold, HoldRunning: r.HoldRunning}
	if err == nil && r.Action == model.ActionSignal {
		command.Signal, err = signalOf(r.Signal, r.Aim)
	}
	return command, err
}

func signalOf(signal int32, aim model.Aim) (int32, error) {
	switch {
	case aim.Step != nil && *aim.Step >= model.MaxSteps:
		return 0, validate.Errorf("no job has a step %d", *aim.Step)
	case aim.Step != nil && aim.Execs:
		return 0, validate.Errorf("aim a signal either at one step or at all the later ones")
	}
	return aim.Attach(signal), validate.Range("the signal", signal, 1, model.MaxSignal)
}

// Modify changes a job's options.
func Modify(ctx context.Context, c *rpc.Call, request api.ModifyRequest) (reply api.ModifyReply, err error) {
	command, err := modifyOf(&request)
	if err != nil {
		return reply, err
	}
	result, err := c.Change(ctx, command)
	if err != nil {
		return reply, err
	}
	view := c.Leadership.View()
	if job := view.Job(result.Job); job != nil {
		reply.Warnings = warningsFor(view, job, request.Priority != nil)
	}
	return reply, nil
}

func modifyOf(r *api.ModifyRequest) (*state.Modify, error) {
	target, err := describe.ParseID(r.ID)
	if err == nil {
		err = checkStepped([]model.Target{target})
	}
	if err != nil {
		return nil, err
	}
	// What is given is checked as it would be in a submit that left the rest out.
	spec, err := specOf(&api.Options{
		Name: given(r.Name), Queue: given(r.Queue), Project: given(r.Project), Priority: given(r.Priority),
		Slots: given(r.Slots), Mem: given(r.Mem), MemBasis: r.MemBasis,
		Resources: r.Resources, Hosts: given(r.Hosts), Tasks: given(r.Tasks),
		Labels: r.Labels, On: given(r.On), Avoid: given(r.Avoid), Require: given(r.Require), TimeLimit: given(r.TimeLimit), Begin: r.Begin, Retries: given(r.Retries),
	})
	if err = cmp.Or(err, validate.Range("the throttle", given(r.Throttle), 0, model.MaxArraySize)); err != nil {
		return nil, err
	}
	if givenAsZero(r.Slots) || givenAsZero(r.Hosts) || givenAsZero(r.Tasks) || givenAsZero(r.Name) {
		return nil, validate.Errorf("a job needs a name, and at least 1 each of slots, hosts and tasks")
	}
	change := state.Change{
		Name: r.Name, Queue: r.Queue, Project: r.Project, Priority: r.Priority, Hosts: r.Hosts, Tasks: r.Tasks,
		Retries: r.Retries, Throttle: r.Throttle, Exclusive: r.Exclusive, Rerunnable: r.Rerunnable,
		PerHost: model.AmountsOf(r.Resources), Begin: ifGiven(r.Begin, spec.Begin),
		// A nil list would be stored as "not given".
		On:      ifGiven(r.On, append([]string{}, spec.Request.On...)),
		Avoid:   ifGiven(r.Avoid, append([]string{}, spec.Request.Avoid...)),
		Require: ifGiven(r.Require, append([]model.Label{}, spec.Request.Require...)),
	}
	if r.Mem == nil && r.MemBasis != "" {
		return nil, validate.Errorf("mem_basis says what mem is for, so give that too")
	}
	if r.Mem != nil {
		change.MemBasis = spec.MemBasis
		change.PerTask = append(change.PerTask, model.Amount{Name: model.Mem, N: *r.Mem})
		change.PerHost = append(change.PerHost, model.Amount{Name: model.Mem}) // it replaces any for each host
	}
	if r.Slots != nil {
		change.PerTask = append(change.PerTask, model.Amount{Name: model.Slots, N: *r.Slots})
	}
	if r.TimeLimit == nil && len(spec.Labels) == 0 && reflect.ValueOf(change).IsZero() {
		return nil, validate.Errorf("nothing to change; give an option such as --time or --queue")
	}
	return &state.Modify{Target: target, Limit: ifGiven(r.TimeLimit, spec.Request.Limit), Labels: spec.Labels, Change: change}, nil
}

func given[T any](field *T) T { return *cmp.Or(field, new(T)) }

func givenAsZero[T comparable](field *T) bool { return field != nil && *field == *new(T) }

func ifGiven[Field, T any](field *Field, value T) *T {
	if field == nil {
		return nil
	}
	return &value
}
