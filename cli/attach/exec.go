package attach

import (
	"context"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
)

// Exec starts a step within a running job, follows it, and returns it as it ended.
func (s *Session) Exec(ctx context.Context, request api.StepStartRequest) (api.StepStatus, error) {
	ctx, sigHandler := s.watchSignals(ctx)
	defer sigHandler.stop()

	request.Attach, request.Terminal = true, s.windowSize()
	step, err := s.startStep(ctx, request)
	if err == nil && step.Step == 0 && s.OnWaiting != nil {
		s.OnWaiting(step.ID)
	}
	for err == nil && step.Step == 0 { // nothing has started yet, since other steps hold the slots
		step, err = s.startStep(ctx, request)
	}
	if err != nil {
		return api.StepStatus{}, err
	}
	if s.OnCreated != nil {
		s.OnCreated(step)
	}
	kill := func() error {
		_, err := api.StepKill.Call(ctx, s.Client, step)
		return err
	}
	send := func(signal int32) error { return s.signalStep(ctx, step, signal) }
	sendInterrupt := func() error { return send(interrupt) }
	if s.OnSignal == nil {
		sendInterrupt = kill
	}
	sigHandler.forward(ctx, "the step", send, sendInterrupt, kill)

	ranks, err := s.countRanks(ctx, request, step)
	if err != nil {
		return api.StepStatus{}, sigHandler.killAfterError(err)
	}
	status, err := s.followStep(ctx, step, ranks)
	switch {
	case err != nil:
		return status, sigHandler.killAfterError(err)
	case !status.Ended:
		return status, model.Errorf(model.NotFound, "the attempt of job %s ended before the step's status was known", step.ID)
	}
	return status, s.output.failure(status.ExitCode == 0)
}

func (s *Session) signalStep(ctx context.Context, step api.StepID, signal int32) error {
	aim := api.Aim{Step: &step.Step, Alone: s.FirstProcessOnly}
	_, err := api.JobControl.Call(ctx, s.Client, api.ControlRequest{Action: model.ActionSignal, IDs: []string{step.ID}, Signal: signal, Aim: aim})
	if model.KindOf(err) == model.Forbidden && s.FirstProcessOnly { // root on a worker cannot control jobs, but can signal its own job's steps
		_, err = api.StepKillWith.Call(ctx, s.Client, api.StepKillRequest{StepID: step, Signal: signal})
	}
	return err
}

// startStep starts a step. When called from within a job (request.Attempt is set), it retries
// while the local agent restarts, since jobs outlive their agent and should not fail for that.
func (s *Session) startStep(ctx context.Context, request api.StepStartRequest) (api.StepID, error) {
	for began := time.Now(); ; time.Sleep(retryPause) {
		step, err := api.StepStart.Call(ctx, s.Client, request)
		// A client gives up before its timeout only if the request was never sent, so a retry is safe.
		unsent := model.KindOf(err) == model.Unavailable && ctx.Err() == nil && time.Since(began) < s.Client.Timeout
		if !unsent || request.Attempt == 0 {
			return step, err
		}
	}
}

func (s *Session) countRanks(ctx context.Context, request api.StepStartRequest, step api.StepID) (int, error) {
	if request.Layout != nil {
		return int(request.Layout.Tasks), nil
	}
	if !request.EachTask && (request.Host != "" || request.Rank != nil) {
		return 1, nil
	}
	// StepWait also has the count, but does not answer while the step runs.
	job, err := callWithRetry(ctx, s, api.JobShow, api.JobRequest{ID: step.ID})
	if err == nil && job.Details != nil {
		for _, known := range job.Steps {
			if known.Number == step.Step {
				return known.Tasks, nil
			}
		}
	}
	status, err := callWithRetry(ctx, s, api.StepWait, api.StepWaitRequest{StepID: step})
	return len(status.Hosts), err
}
