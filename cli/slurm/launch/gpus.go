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

// taskGPUs is how many GPUs are visible to each task, or 0 for all.
func (o *options) taskGPUs() uint16 {
	if o.Has("ntasks-per-gpu") {
		return 1
	}
	return uint16(min(o.gpuCount("gpus-per-task"), math.MaxUint16))
}

func (o *options) tasksPerGPU() int32 {
	if other := o.First("gpus-per-task", "ntasks-per-node"); other != "" && o.Has("ntasks-per-gpu") {
		o.fail("--ntasks-per-gpu and --%s are mutually exclusive", other)
	}
	return o.count("ntasks-per-gpu")
}

// setStepGPUs gives a step the GPUs that it asks for, or else its job's GPUs per task.
func (c *command) setStepGPUs(job *allocation, request *api.StepStartRequest, program string) {
	o, layout := &c.options, request.Layout
	if o.First("gres", "gpus", "gpus-per-node", "gpus-per-task", "ntasks-per-gpu") == "" {
		switch {
		case isMPILauncher(program) || layout.Tasks > cmp.Or(job.tasks, int32(len(job.hosts))):
			return
		case job.taskGPUs != "":
			o.Layer["gpus-per-task"] = getopt.Setting{Value: job.taskGPUs, Variable: "SLURM_GPUS_PER_TASK"}
		case job.tasksPerGPU > 0:
			request.TaskGPUs, layout.TasksPerGPU = 1, job.tasksPerGPU
			return
		}
	}
	s := api.Sizing{Tasks: layout.Tasks, TasksPerHost: layout.PerHost}
	amounts, _ := o.gres(&s)
	_, gresHasGPU := amounts[model.GPU]
	tasksPerGPU, total := o.tasksPerGPU(), s.GPUs
	switch request.TaskGPUs = o.taskGPUs(); {
	case tasksPerGPU > 0 && s.GPUsPerHost == 0 && (total == 0 || total*int64(tasksPerGPU) == int64(layout.Tasks)):
		layout.TasksPerGPU = tasksPerGPU
	case tasksPerGPU == 0 && request.TaskGPUs > 0:
		layout.GPUs, layout.GPUsPerTask = new(int64(request.TaskGPUs)), true
	case s.GPUsPerHost == 0 && layout.Hosts > 1 && total > int64(layout.Hosts):
		layout.GPUs, layout.GPUsInAll = &total, true
	case gresHasGPU || strings.EqualFold(o.Value("gres"), "none") || o.First("gpus", "gpus-per-node", "gpus-per-task") != "":
		layout.GPUs = new(s.GPUsOnHost(layout.Hosts))
	}
}

// checkGPUBindClosest refuses --gpu-bind=closest on hosts where Slurm would hide a task's distant GPUs, which xce does not do.
// It checks the candidate hosts or, if there are none, all hosts.
func (c *command) checkGPUBindClosest(ctx context.Context, candidates []string) error {
	o := &c.options
	if !strings.EqualFold(o.Value("gpu-bind"), "closest") || o.taskGPUs() > 0 {
		return nil
	}
	workers, err := api.WorkerList.Call(ctx, c.Client, api.None{})
	if host := hostWithFarGPUs(workers, candidates); host != "" {
		return optionErrorf("%s--gpu-bind=closest is not supported by xce on a host with several sockets and GPUs, such as %s; "+
			"give each task its own with --gpus-per-task or --ntasks-per-gpu, or leave it out", o.Where("gpu-bind"), host)
	}
	return err
}

// hostWithFarGPUs returns a host on which some GPUs may be nearer to a task than others, or "".
func hostWithFarGPUs(workers []api.Worker, candidates []string) string {
	for _, worker := range workers {
		if worker.Topology != nil && worker.Topology.Sockets > 1 && worker.Resources[model.GPU].Total > 1 && (len(candidates) == 0 || slices.Contains(candidates, worker.Name)) {
			return worker.Name
		}
	}
	return ""
}
