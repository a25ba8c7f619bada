package worker

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"xce/agent/supervisor/client"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// The defaults of Hooks.
const (
	hookTimeout    = 5 * time.Minute
	healthTimeout  = 30 * time.Second
	healthInterval = time.Minute
)

// firstHealthTimeout is how long a new agent's first call waits for its health check,
// so that a healthy host is not shown as drained. It is short, since leases are running out.
const firstHealthTimeout = time.Second / 2

// unchecked keeps jobs off a host until its health check has first passed.
const unchecked = "no result yet, since the agent has just started"

// Hooks are the paths of the site's own programs, with their times. What is
// empty is not run, or has its default.
type Hooks struct {
	Prolog, Epilog string
	Timeout        time.Duration

	HealthCheck                   string
	HealthTimeout, HealthInterval time.Duration
}

func (h *Hooks) hasJobHooks() bool { return h.Prolog != "" || h.Epilog != "" }

// idle names an option that has no effect, or returns "".
func (h *Hooks) idle() string {
	switch {
	case h.Timeout != 0 && !h.hasJobHooks():
		return "hook-timeout has no effect without a prolog or an epilog"
	case h.HealthTimeout+h.HealthInterval != 0 && h.HealthCheck == "":
		return "health-timeout and health-interval have no effect without a health-check"
	}
	return ""
}

// hooks builds the process for an assignment of model.HookStep. Nothing in it comes from the
// submitter's environment.
func (w *Identity) hooks(assignment *model.Assignment, step *model.StepLaunch, devices []string) protocol.Process {
	placement, timeout := assignment.Placement, cmp.Or(w.Hooks.Timeout, hookTimeout)
	env := append(w.hostVariables(),
		"XCE_ATTEMPT="+strconv.Itoa(int(placement.Attempt)),
		"XCE_HOSTS="+strings.Join(placement.Hosts, ","),
		"XCE_JOB_ID="+assignment.ID.Run.Ref.Job.String(),
		"XCE_JOB_NAME="+step.Name,
		"XCE_JOB_UID="+strconv.FormatUint(uint64(step.UID), 10),
		"XCE_JOB_USER="+step.User,
		"XCE_MEM="+strconv.FormatInt(placement.Share.Amounts.Get(model.Mem), 10),
		"XCE_PROJECT="+step.Project,
		"XCE_QUEUE="+step.Queue,
		"XCE_SLOTS="+strconv.FormatInt(placement.Slots, 10),
	)
	if placement.ArrayIndex >= 0 {
		env = append(env, "XCE_ARRAY_INDEX="+strconv.Itoa(int(placement.ArrayIndex)))
	}
	return protocol.Process{ID: assignment.ID, Hooks: &protocol.Hooks{
		Prolog: protocol.Hook{Path: w.Hooks.Prolog, Timeout: timeout},
		Epilog: protocol.Hook{Path: w.Hooks.Epilog, Timeout: timeout},
		Env:    append(env, devices...),
	}}
}

func (w *Identity) hostVariables() []string {
	return []string{"XCE_ADDR=" + w.Socket, "XCE_HOST=" + w.Name}
}

// watchHealth runs the health check until ctx ends, and sends each new result:
// how it fails, or "".
func (w *Worker) watchHealth(ctx context.Context, env []string) {
	hooks, last := w.config.Hooks, unchecked
	check := protocol.Check{Hook: protocol.Hook{Path: hooks.HealthCheck, Timeout: cmp.Or(hooks.HealthTimeout, healthTimeout)}, Env: env}
	for ctx.Err() == nil {
		healthError, err := client.Check(ctx, w.config.Dir, check)
		if err != nil { // the supervisor is gone, and Run is starting another
			sleep(ctx, time.Second)
			continue
		}
		if healthError != last {
			if healthError != "" {
				w.config.Log.Warn("the health check fails; taking no new jobs", "cause", healthError)
			} else {
				w.config.Log.Info("the health check passes")
			}
			select {
			case w.healthResults <- healthError:
			case <-ctx.Done():
			}
		}
		last = healthError
		sleep(ctx, cmp.Or(hooks.HealthInterval, healthInterval))
	}
}

func (w *Worker) awaitFirstHealthResult() {
	select {
	case healthError := <-w.healthResults:
		w.core.SetHealth(healthError)
	case <-time.After(firstHealthTimeout):
		w.core.SetHealth(unchecked)
	}
}
