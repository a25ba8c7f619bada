package launch

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/compat/getopt"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// gpuCount returns the N of an option of the form [TYPE:]N. The gres method reports a bad value.
func (o *options) gpuCount(name string) int64 {
	if !o.Has(name) {
		return 0
	}
	amounts, _, _ := option.ParseGres("gpu:" + o.Value(name))
	return amounts[model.GPU]
}

// hostGPUs is how many GPUs were asked for on each host as such.
func (o *options) hostGPUs() int64 {
	amounts, _, _ := option.ParseGres(o.Value("gres"))
	return max(amounts[model.GPU], o.gpuCount("gpus-per-node"))
}

// taskGPUs is how many GPUs each task is shown, or 0 for all.
func (o *options) taskGPUs() uint16 {
	if o.Has("ntasks-per-gpu") {
		return 1
	}
	return uint16(min(o.gpuCount("gpus-per-task"), math.MaxUint16))
}

// tasksPerGPU reads --ntasks-per-gpu.
func (o *options) tasksPerGPU() int32 {
	if other := o.First("gpus-per-task", "ntasks-per-node"); other != "" && o.Has("ntasks-per-gpu") {
		o.fail("--ntasks-per-gpu and --%s are mutually exclusive", other)
	}
	return o.count("ntasks-per-gpu")
}

// groupTasks applies --ntasks-per-gpu, from which the tasks or the GPUs follow. It returns
// the tasks for each GPU, or 0 if the GPUs on a host are as other options have set them.
func (o *options) groupTasks(s *shape, onHost int64) int32 {
	each, total := int64(o.tasksPerGPU()), min(o.gpuCount("gpus"), math.MaxInt32)
	switch {
	case each == 0:
		return 0
	case onHost > 0 && (o.hostGPUs() > 0 || total < int64(s.hosts) || s.tasks > 0 && int64(s.tasks) != total*each):
		s.perHost = int32(min(each*onHost, model.MaxTasks))
		return 0
	case total > 0:
		s.tasks = int32(min(total*each, model.MaxTasks+1))
	case s.tasks == 0:
		o.fail("--ntasks-per-gpu needs --ntasks, or GPUs from --gpus or --gres")
	case int64(s.tasks)%each != 0:
		o.fail("--ntasks=%d is not a multiple of --ntasks-per-gpu=%d", s.tasks, each)
	}
	if s.hosts == 0 && len(s.on) == 0 {
		s.hosts = 1
	}
	return int32(each)
}

// shapeGPUs makes a job hold just the GPUs that it asks for, where its hosts cannot all have
// the same number. It returns the most that one host needs.
func (o *options) shapeGPUs(job *api.Options, tasksEach int32, anyHosts bool) int64 {
	perHost, perTask, total := o.hostGPUs(), min(o.gpuCount("gpus-per-task"), model.MaxTasks+1), o.gpuCount("gpus")
	tasks, hosts := int64(job.Tasks), int64(job.Hosts)
	var shape model.GPUShape
	switch {
	case tasksEach > 0:
		shape.TasksEach = tasksEach
	case perTask > 0 && total <= perTask*tasks:
		shape.PerTask = int32(perTask)
	case perHost > 0 || total <= hosts || total > model.MaxTasks || job.Exclusive:
		return job.Resources[model.GPU]
	case total%tasks == 0:
		shape.PerTask, anyHosts = int32(total/tasks), false
	default:
		shape.Total, anyHosts = int32(total), false
	}
	if anyHosts {
		job.Hosts = 0
	}
	request := model.Request{Tasks: job.Tasks, Hosts: job.Hosts, GPUs: shape, PerHost: model.Amounts{}.With(model.GPU, perHost)}
	// GPUs that were asked for each task stay so, and follow a change in the number of tasks.
	byTask := anyHosts || shape.PerTask > 0 && perTask > 0
	if least, most := request.TasksOnHost(); !byTask && request.ExtraGPUs() == 0 && request.GPUsOn(least) == request.GPUsOn(most) {
		job.Resources[model.GPU] = request.MostGPUs()
		return request.MostGPUs()
	}
	job.GPUs, job.GPUsPerTask, job.TasksPerGPU = shape.Total, shape.PerTask, shape.TasksEach
	if job.Resources[model.GPU] = perHost; perHost == 0 {
		delete(job.Resources, model.GPU)
	}
	return request.MostGPUs()
}

// spreadGPUs chooses the number of hosts for a job that asked for GPUs in total or per task. With GPUs per task it
// leaves the number open, if the cluster supports that. Otherwise it picks the fewest hosts that have enough GPUs.
func (c *command) spreadGPUs(ctx context.Context, job *api.Options, s shape) {
	o := &c.options
	if o.First("gpus", "gpus-per-task", "ntasks-per-gpu") == "" || len(s.on) > 0 {
		return
	}
	if loose := s; s.hosts == 0 && s.perHost == 0 && o.hostGPUs() == 0 && job.Tasks > 1 {
		loose.anyHosts = true
		anywhere := *job
		if c.resources(&anywhere, loose); anywhere.Hosts == 0 {
			if reply, err := c.dryRun(ctx, &anywhere); err == nil && len(reply.Warnings) == 0 {
				*job = anywhere
				return
			}
		}
	}
	s.hosts = job.Hosts
	onHost := c.resources(new(api.Options), s)
	gpus := int32(min(min(onHost, model.MaxTasks)*int64(job.Hosts), model.MaxTasks))
	most := min(gpus, cmp.Or(s.maxHosts, gpus), cmp.Or(s.tasks, gpus), job.Hosts+maxDryRuns)
	if job.Hosts >= most || !c.tooBig(ctx, job) {
		return
	}
	for s.hosts++; s.hosts <= most; s.hosts++ {
		if wider := *job; c.resources(&wider, s) < onHost {
			if reply, err := c.dryRun(ctx, &wider); err == nil && len(reply.Warnings) == 0 {
				*job = wider
				return
			}
		}
	}
}

// claimGPUs gives a step the GPUs that it asks for, or else those that its job asked for each task.
func (c *command) claimGPUs(job *allocation, request *api.StepStartRequest, program string) {
	o, layout := &c.options, request.Layout
	if o.First("gres", "gpus", "gpus-per-node", "gpus-per-task", "ntasks-per-gpu") == "" {
		switch {
		case isMPILauncher(program) || layout.Tasks > cmp.Or(job.tasks, int32(len(job.hosts))):
			return
		case job.taskGPUs != "":
			o.Layer["gpus-per-task"] = getopt.Setting{Value: job.taskGPUs, Variable: "SLURM_GPUS_PER_TASK"}
		case job.gpuTasks > 0:
			request.TaskGPUs, layout.TasksPerGPU = 1, job.gpuTasks
			return
		}
	}
	amounts, _ := o.gres(&shape{tasks: layout.Tasks, hosts: layout.Hosts, perHost: layout.PerHost})
	gpus, named := amounts[model.GPU]
	each, total := o.tasksPerGPU(), o.gpuCount("gpus")
	switch request.TaskGPUs = o.taskGPUs(); {
	case each > 0 && o.hostGPUs() == 0 && (total == 0 || total*int64(each) == int64(layout.Tasks)):
		layout.TasksPerGPU = each
	case each == 0 && request.TaskGPUs > 0:
		layout.GPUs, layout.GPUsPerTask = new(int64(request.TaskGPUs)), true
	case o.hostGPUs() == 0 && layout.Hosts > 1 && total > int64(layout.Hosts):
		layout.GPUs, layout.GPUsInAll = &total, true
	case named || strings.EqualFold(o.Value("gres"), "none") || o.First("gpus", "gpus-per-node", "gpus-per-task") != "":
		layout.GPUs = &gpus
	}
}

// checkClosest refuses --gpu-bind=closest where Slurm would show a task only some of the GPUs that xce shows it.
// On is the hosts that the tasks may run on, or empty for any.
func (c *command) checkClosest(ctx context.Context, on []string) error {
	o := &c.options
	if !strings.EqualFold(o.Value("gpu-bind"), "closest") || o.taskGPUs() > 0 {
		return nil
	}
	workers, err := api.WorkerList.Call(ctx, c.Client, api.None{})
	if host := hostWithFarGPUs(workers, on); host != "" {
		return optionErrorf("%s--gpu-bind=closest is not supported by xce on a host with several sockets and GPUs, such as %s; "+
			"give each task its own with --gpus-per-task or --ntasks-per-gpu, or leave it out", o.Where("gpu-bind"), host)
	}
	return err
}

// hostWithFarGPUs returns a host on which some GPUs may be nearer to a task than others, or "".
func hostWithFarGPUs(workers []api.Worker, on []string) string {
	for _, worker := range workers {
		if worker.Topology != nil && worker.Topology.Sockets > 1 && worker.Resources[model.GPU].Total > 1 && (len(on) == 0 || slices.Contains(on, worker.Name)) {
			return worker.Name
		}
	}
	return ""
}
