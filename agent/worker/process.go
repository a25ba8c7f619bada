package worker

import (
	"slices"
	"strconv"
	"strings"

	"xce/agent/supervisor"
	"xce/fsm/model"
)

// gpuVariables are how the makers' runtimes learn which GPUs to use.
var gpuVariables = [...]string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "GPU_DEVICE_ORDINAL"}

// process spells out an assignment for the supervisor.
func (w *Identity) process(assignment *model.Assignment, step *model.StepLaunch) supervisor.Process {
	id, setting, launch := assignment.ID, assignment.Setting, step.Launch
	process := supervisor.Process{
		ID: id, Control: assignment.Control, Leased: setting.Leased,
		User: supervisor.User{UID: step.UID, GID: launch.GID, Groups: launch.Groups},
		Args: launch.Args, Script: launch.Script.String(), Env: w.environment(id, setting, step),
		Dir: launch.Dir.String(), Umask: launch.Umask, Attach: launch.Attach,
		Append: setting.Attempt > 1 || sharesFiles(id, setting, launch),
		Slots:  setting.Share.Amounts.Get(model.Slots), Mem: setting.Share.Amounts.Get(model.Mem),
	}
	process.Output, process.Error = launch.Paths(id.Run.Ref.Job, setting.ArrayIndex, id.Step, id.Rank)
	if id.Rank == 0 {
		process.Terminal = launch.Terminal
	}
	return process
}

// sharesFiles reports whether another rank or element writes to one of a task's
// files, which then must not be emptied.
func sharesFiles(id model.TaskID, setting *model.Placement, launch *model.Launch) bool {
	output, errors := launch.Paths(id.Run.Ref.Job, setting.ArrayIndex, id.Step, id.Rank)
	same := func(index int32, rank uint32) bool {
		otherOutput, otherErrors := launch.Paths(id.Run.Ref.Job, index, id.Step, rank)
		return output != "" && output == otherOutput || errors != "" && errors == otherErrors
	}
	return setting.Ranks > 1 && same(setting.ArrayIndex, id.Rank+1) || setting.ArrayIndex >= 0 && same(setting.ArrayIndex+1, id.Rank)
}

// environment is the submitter's, with the task's own variables in place of any
// that it inherited from a job that submitted it.
func (w *Identity) environment(id model.TaskID, setting *model.Placement, step *model.StepLaunch) []string {
	counts := make([]string, len(setting.HostTasks))
	for i, tasks := range setting.HostTasks {
		counts[i] = strconv.Itoa(int(tasks))
	}
	own := []string{
		"PWD=" + step.Launch.Dir.String(),
		"XCE_ADDR=" + w.Socket,
		"XCE_ATTEMPT=" + strconv.Itoa(int(setting.Attempt)),
		"XCE_HOST=" + w.Name,
		"XCE_HOSTS=" + strings.Join(setting.Hosts, ","),
		"XCE_HOST_TASKS=" + strings.Join(counts, ","),
		"XCE_JOB_ID=" + id.Run.Ref.Job.String(),
		"XCE_JOB_NAME=" + step.Name,
		"XCE_QUEUE=" + step.Queue,
		"XCE_RANK=" + strconv.Itoa(int(id.Rank)),
		"XCE_SLOTS=" + strconv.FormatInt(setting.Slots, 10),
		"XCE_STEP=" + strconv.Itoa(int(id.Step)),
	}
	if setting.ArrayIndex >= 0 {
		own = append(own, "XCE_ARRAY_INDEX="+strconv.Itoa(int(setting.ArrayIndex)))
	}
	own = append(own, w.deviceVariables(setting.Share)...)

	var env []string
	for entry := range strings.SplitSeq(step.Launch.Env.String(), "\x00") {
		prefix := entry[:strings.IndexByte(entry, '=')+1]
		if prefix != "" && prefix != "XCE_ARRAY_INDEX=" && !slices.ContainsFunc(own, func(set string) bool { return strings.HasPrefix(set, prefix) }) {
			env = append(env, entry)
		}
	}
	return append(env, own...)
}

// deviceVariables lists the devices that a task was given. For a kind that it
// did not ask for the list is empty, so that it stays off other jobs' devices.
func (w *Identity) deviceVariables(share model.Share) []string {
	var variables []string
	allocation := model.Allocation{Shares: []model.Share{share}}
	for _, offered := range w.Offer.Devices {
		ids := strings.Join(allocation.DevicesOn(share.Host, offered.Resource), ",")
		name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(offered.Resource))
		variables = append(variables, "XCE_"+name+"_DEVICES="+ids)
		if offered.Resource == model.GPU {
			for _, name := range gpuVariables {
				variables = append(variables, name+"="+ids)
			}
		}
	}
	return variables
}
