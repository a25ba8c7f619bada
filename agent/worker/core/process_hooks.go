package core

import (
	"cmp"
	"strconv"
	"strings"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// hookProcess builds the process for an assignment of model.HookStep. Nothing in it comes from the
// submitter's environment.
func (c *Config) hookProcess(assignment *model.Assignment, step *model.StepLaunch, devices []string) protocol.Process {
	placement, timeout := assignment.Placement, cmp.Or(c.Hooks.Timeout, defaultHookTimeout)
	env := append(c.hostVariables(),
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
		Prolog: protocol.Hook{Path: c.Hooks.Prolog, Timeout: timeout},
		Epilog: protocol.Hook{Path: c.Hooks.Epilog, Timeout: timeout},
		Env:    append(env, devices...),
	}}
}

func (c *Config) hostVariables() []string {
	return []string{"XCE_ADDR=" + c.Socket, "XCE_HOST=" + c.Name}
}
