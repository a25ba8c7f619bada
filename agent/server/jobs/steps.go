package jobs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/jobspec"
	"xce/agent/server/auth"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// statusForNoCode is the exit status reported for a step or task that has no exit code.
const statusForNoCode = 255

// ownedElement finds the one element that a target names, if the caller owns it. Root on an untrusted worker may reach only an element
// whose run includes that worker.
func ownedElement(c *rpc.Call, view *state.State, target model.Target) (describe.Element, error) {
	job, ref, refused := view.OwnedElement(target, &c.Caller)
	if refused != nil {
		return describe.Element{}, refused
	}
	e := describe.Locate(view, job, ref.Elem)
	if c.Is(auth.WorkerRoots) && (e.Run == nil || !slices.Contains(e.Run.Allocation.Hosts(), c.Node)) {
		return describe.Element{}, auth.ErrUntrustedRoot(c.Node)
	}
	return e, nil
}

// readOwnedElement parses an id and calls ownedElement, on a view that holds every acknowledged change.
func readOwnedElement(ctx context.Context, c *rpc.Call, id string) (model.Target, describe.Element, error) {
	target, err := describe.ParseID(id)
	if err != nil {
		return target, describe.Element{}, err
	}
	view, err := c.Read(ctx)
	if err != nil {
		return target, describe.Element{}, err
	}
	target = view.Resolve(target)
	e, err := ownedElement(c, view, target)
	return target, e, err
}

// StartStep starts a step in a running job. It waits a while for slots that other steps hold.
func (s *Service) StartStep(ctx context.Context, c *rpc.Call, request api.StepStartRequest) (api.StepID, error) {
	target, e, err := readOwnedElement(ctx, c, request.ID)
	if err != nil {
		return api.StepID{}, err
	}
	request.Dir = cmp.Or(request.Dir, e.Job.Launch.Dir.String())
	command, err := stepOf(&request)
	if err == nil {
		err = inheritFromJob(command.Launch, e.Job.Launch, &request)
	}
	if err == nil {
		err = checkStepHosts(c.Leadership.View(), e.Run, command)
	}
	if err != nil {
		return api.StepID{}, err
	}
	if command.Target = target; len(request.Env) == 0 {
		command.Launch.Env, command.Launch.UserSetTmpDir = e.Job.Launch.Env, e.Job.Launch.UserSetTmpDir
	} else if e.Job.Launch.UserSetTmpDir && request.Attempt != 0 && slices.ContainsFunc(request.Env, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") }) {
		command.Launch.UserSetTmpDir = true // the caller runs inside the job, so this TMPDIR comes from the job
	}
	if len(request.Env) > 0 && e.Job.StepFrontend(&model.Step{Launch: command.Launch, Frontend: command.Frontend}) == model.Srun {
		command.Launch = withLaunchAddress(c, command.Launch)
	}
	// The tasks run as the job's owner, so an admin's groups must not go with them.
	command.Launch.GID, command.Launch.Groups = e.Job.Launch.GID, e.Job.Launch.Groups
	if c.Is(auth.WorkerRoots) {
		command.CallerHost = c.Node
	}
	if mustWait(c.Leadership.View(), e.Run, command) {
		defer s.awaitRoom(ctx, c, e.Run.ID.Ref, command)()
	}
	// Propose the step even if its slots are busy: this may be a retry, whose first try took them.
	result, err := c.Change(ctx, command)
	return api.StepID{ID: e.Job.DisplayID(e.Elem), Serial: result.Serial, Step: result.Step}, err
}

func stepOf(r *api.StepStartRequest) (*state.StartStep, error) {
	launch, err := jobspec.LaunchOf(&r.Command, r.EachTask)
	if err != nil {
		return nil, err
	}
	switch {
	case r.Host != "" && r.Rank != nil:
		return nil, validate.Errorf("choose the host either by name or by rank")
	case r.Layout != nil && (r.Host != "" || r.Rank != nil || r.EachTask):
		return nil, validate.Errorf("a layout says where the tasks go, so leave out host, rank and each_task")
	case r.Frontend != "" && r.Frontend != string(model.Srun):
		return nil, validate.Errorf("the front end of a step must be srun, not %.40q", r.Frontend)
	}
	limit, err := jobspec.TimeLimitOf(r.TimeLimit)
	err = cmp.Or(err, checkArgs(r.Args, launch), validate.Text("the host", r.Host, validate.MaxWord), validate.Text("the name", r.Name, validate.MaxLine))
	layout := (*model.Layout)(r.Layout)
	if err == nil && layout != nil {
		layout.On, err = jobspec.HostsOf(layout.On)
		err = cmp.Or(err, validate.AsInvalid(layout.Check()))
	}
	if err != nil {
		return nil, err
	}
	command := &state.StartStep{
		Attempt: r.Attempt, Host: r.Host, Rank: r.Rank, Spread: model.EachHost, Layout: layout,
		Launch: launch, Name: nameOf(r.Name, r.Script, r.Args), Limit: limit, FailFast: r.FailFast, Cores: jobspec.CoreUse(launch),
		Frontend: model.Frontend(r.Frontend),
	}
	if r.EachTask {
		command.Spread = model.EachTask
	}
	return command, nil
}

// mustWait reports whether other steps hold the slots or GPUs that a layout needs.
func mustWait(view *state.State, run *model.Run, step *state.StartStep) bool {
	if step.Layout == nil || run == nil || run.StepSlots == nil || run.Disposition != model.Undecided {
		return false
	}
	shares, err := step.Layout.Place(run.Allocation, step.SlotsPerTask(view, run), view.BusySlots(run), view.TakenGPUs(run, step.Layout))
	return shares == nil && err == nil
}

// awaitRoom returns when the step's slots and GPUs are free, or after MaxHold. The caller calls started once it has proposed the step.
// Waiting steps start one at a time, since each freed slot would otherwise cost a log entry for every one of them.
func (s *Service) awaitRoom(ctx context.Context, c *rpc.Call, ref model.Ref, step *state.StartStep) (started func()) {
	ctx, cancel := context.WithTimeout(ctx, api.MaxHold)
	defer cancel()
	hasRoom := func(view *state.State) bool { return !mustWait(view, view.Run(ref), step) }
	for {
		if s.awaitJob(ctx, ref.Job, hasRoom); ctx.Err() != nil {
			return func() {}
		}
		if s.stepStart.Lock(); hasRoom(c.Leadership.View()) {
			return s.stepStart.Unlock
		}
		s.stepStart.Unlock()
	}
}

// KillStep ends a step's tasks, or signals them.
func KillStep(ctx context.Context, c *rpc.Call, kill api.StepKillRequest) (api.None, error) {
	stepID := kill.StepID
	if kill.Force && kill.Signal != 0 {
		return api.None{}, validate.Errorf("give either force or a signal")
	}
	kill.Force = kill.Force && c.Leadership.View().Format() >= model.Format2
	if stepID.Step == 0 && (!kill.Force || c.Is(auth.WorkerRoots)) {
		return api.None{}, validate.Errorf("step 0 is the job's own command; end it with xce job kill")
	}
	if stepID.Serial == 0 {
		return api.None{}, errNoSerial()
	}
	target, e, err := readOwnedElement(ctx, c, stepID.ID)
	if err != nil {
		return api.None{}, err
	}
	if isOfLatestRun(e, stepID) && stepID.Step >= e.Run.Steps {
		return api.None{}, errNoStep(stepID)
	}
	if kill.Signal != 0 {
		signal, err := jobspec.SignalOf(kill.Signal, api.Aim{Step: &stepID.Step, Alone: true})
		if err == nil && isOfLatestRun(e, stepID) && e.Run.Ended == 0 {
			_, err = c.Change(ctx, &state.Control{Action: model.ActionSignal, Targets: []model.Target{target}, Signal: signal, Serial: stepID.Serial})
		}
		return api.None{}, err
	}
	_, err = c.Change(ctx, &state.KillStep{Target: target, Serial: stepID.Serial, Step: stepID.Step, Force: kill.Force})
	return api.None{}, err
}

// isOfLatestRun reports whether a step's serial is that of the element's latest run.
func isOfLatestRun(e describe.Element, step api.StepID) bool {
	return e.Run != nil && e.Run.ID.Serial == step.Serial
}

func errNoSerial() error {
	return validate.Errorf("a step is named with the serial that %s gave", api.StepStart.Path)
}

func errNoStep(step api.StepID) error {
	return model.Errorf(model.NotFound, "job %.60s has no step %d", step.ID, step.Step)
}

// WaitForStep waits for a step to be placed, or to end.
func (s *Service) WaitForStep(ctx context.Context, c *rpc.Call, request api.StepWaitRequest) (status api.StepStatus, err error) {
	switch {
	case request.Serial == 0 && request.Step != 0:
		return status, errNoSerial()
	case request.Serial != 0 && request.After != 0:
		return status, validate.Errorf("give either a serial, or after to wait for a later one")
	}
	target, _, err := readOwnedElement(ctx, c, request.ID)
	if err != nil {
		return status, err
	}
	longPoll, cancel := context.WithTimeout(ctx, api.MaxHold)
	defer cancel()
	s.awaitJob(longPoll, target.Job, func(view *state.State) bool {
		status, err = stepStatus(c, view, target, request)
		if request.Serial == 0 {
			return err != nil || status.Serial != 0 || status.JobEnded
		}
		return err != nil || status.Serial == 0 || status.Ended
	})
	return status, cmp.Or(ctx.Err(), err)
}

func stepStatus(c *rpc.Call, view *state.State, target model.Target, request api.StepWaitRequest) (api.StepStatus, error) {
	e, err := ownedElement(c, view, target)
	if err != nil {
		return api.StepStatus{}, err
	}
	if request.Serial == 0 && e.Run != nil && e.Run.ID.Serial > request.After {
		request.Serial, request.Step = e.Run.ID.Serial, 0
	}
	status := api.StepStatus{StepID: api.StepID{ID: e.Job.DisplayID(e.Elem), Step: request.Step}, Hosts: []string{}, JobEnded: e.Ended()}
	if !isOfLatestRun(e, request.StepID) {
		return status, nil
	}
	step := view.Step(e.Run.ID.Ref, request.Step)
	if step == nil {
		return status, errNoStep(request.StepID)
	}
	for _, share := range step.Shares {
		status.Hosts = append(status.Hosts, e.Run.Allocation.Shares[share].Host)
	}
	status.Serial, status.Ended, status.ExitCode, status.Detail = request.Serial, step.Ended != 0, step.Code, step.Detail
	status.Attempt, status.Signaled, status.OverMemory = e.Run.Attempt, step.Signaled, step.OverMemory
	status.LaunchFailure = step.LaunchFailure()
	for _, failure := range step.Failed {
		if failure.Code == model.NoCode {
			failure.Code = statusForNoCode
		}
		status.Failed = append(status.Failed, api.Failure(failure))
	}
	if step.Code == model.NoCode {
		status.ExitCode = statusForNoCode
	}
	return status, nil
}
