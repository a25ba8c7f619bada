package core

import (
	"cmp"
	"strconv"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// hookProcess builds the process for an assignment of model.HookStep. Nothing in it comes from the
// submitter's environment.
func (c *Config) hookProcess(assignment *model.Assignment, step *model.StepLaunch, devices []string) protocol.Process {
	placement, timeout := assignment.Placement, cmp.Or(c.Hooks.Timeout, defaultHookTimeout)
	env := append(c.runVariables(assignment.ID, placement, step),
		"XCE_JOB_UID="+strconv.FormatUint(uint64(step.UID), 10),
		"XCE_JOB_USER="+step.User,
		"XCE_MEM="+strconv.FormatInt(placement.Share.Amounts.Get(model.Mem), 10),
		"XCE_PROJECT="+step.Project,
	)
	return protocol.Process{ID: assignment.ID, Hooks: &protocol.Hooks{
		Prolog: protocol.Hook{Path: c.Hooks.Prolog, Timeout: timeout},
		Epilog: protocol.Hook{Path: c.Hooks.Epilog, Timeout: timeout},
		Env:    append(env, devices...),
	}}
}
