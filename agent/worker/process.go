package worker

import (
	"slices"

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// spell turns an assignment into what the supervisor needs to start it.
func (c *Core) spell(assignment *model.Assignment, step *model.StepLaunch) protocol.Process {
	if assignment.ID.Step == model.HookStep {
		return c.self.hooks(assignment, step, c.deviceVariables(assignment.Setting, false))
	}
	fenced := c.fences(assignment)
	process := c.self.process(assignment, step)
	process.Env = c.environment(assignment.ID, assignment.Setting, step, fenced)
	if c.offer.Format < model.Format2 {
		return process
	}
	setting, launch := assignment.Setting, step.Launch
	process.MemCap, process.Ulimits, process.TmpDir = setting.MemCap, model.UlimitsOf(launch.Ulimits), !launch.OwnTmpDir
	process.Confine, process.Binding, process.Container = setting.Confine, launch.Binding, launch.Container
	if process.NearCPUs = c.gpus.NearCPUs(runGPUs(setting)); fenced {
		process.Deny = c.gpus.Deny(runGPUs(setting))
	}
	_, rank := standing(assignment.ID, setting)
	process.Place = protocol.Place{Rank: int32(rank), Tasks: 1, Slots: setting.Slots, Holds: setting.Holds}
	if here := slices.Index(setting.Hosts, c.self.Name); here >= 0 && here < len(setting.StepTasks) {
		process.Place.Tasks = setting.StepTasks[here]
	}
	process.Slurm = c.self.slurm(assignment.ID, setting, launch)
	c.self.spellMPI(&process, setting, step)
	return process
}

func (w *Identity) process(assignment *model.Assignment, step *model.StepLaunch) protocol.Process {
	id, setting, launch := assignment.ID, assignment.Setting, step.Launch
	process := protocol.Process{
		ID: id, Control: assignment.Control, Leased: setting.Leased,
		User: protocol.User{UID: step.UID, GID: launch.GID, Groups: launch.Groups},
		Args: launch.Args, Script: launch.Script.String(),
		Dir: launch.Dir.String(), Umask: launch.Umask, Attach: launch.Attach,
		Slots: setting.Share.Amounts.Get(model.Slots), Mem: setting.Share.Amounts.Get(model.Mem),
	}
	place := model.Place{Job: id.Run.Ref.Job, Index: setting.ArrayIndex, ElementID: setting.ElementID, Name: step.Name, Step: id.Step, Rank: id.Rank, Host: w.Name}
	place.HostRank, _ = standing(id, setting)
	process.Output, process.Error = launch.PathsAt(place)
	process.Input, process.EachInput = place.Path(process.Dir, launch.Input.String()), launch.EachInput
	if process.Append = setting.Attempt > 1; launch.Append != nil {
		process.Append = *launch.Append
	}
	process.Append = process.Append || sharesFiles(place, setting, launch)
	if id.Rank == 0 {
		process.Terminal = launch.Terminal
	}
	return process
}

// sharesFiles reports whether another rank or element writes to one of a task's
// files, which then must not be emptied. As in Slurm, each element of sbatch's does empty them.
func sharesFiles(place model.Place, setting *model.Placement, launch *model.Launch) bool {
	output, errors := launch.PathsAt(place)
	same := func(other model.Place) bool {
		otherOutput, otherErrors := launch.PathsAt(other)
		return output != "" && output == otherOutput || errors != "" && errors == otherErrors
	}
	rank, element := place, place
	rank.Rank++
	element.Index++
	if here := slices.Index(setting.Hosts, place.Host); here >= 0 && here < len(setting.StepTasks) && setting.StepTasks[here] == 1 {
		rank.Host, rank.HostRank = "", place.HostRank+1 // any other rank is on another host
	}
	return setting.Ranks > 1 && same(rank) || place.Index >= 0 && place.ElementID == 0 && same(element)
}
