package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// SlurmCluster is the name that Slurm's commands and variables give the cluster.
const SlurmCluster = "xce"

// SlurmTaskPID is the one variable that is known only once a task's process exists.
const SlurmTaskPID = "SLURM_TASK_PID"

// SlurmJobVariables are the entries that describe a job's placement to all that runs in it; see Facts.
func SlurmJobVariables(array *Array) []string {
	id := "{job}"
	if array != nil {
		id = "{job}{index:10}" // the long id, which gives way to a Placement's ElementID
	}
	env := []string{
		"SLURM_JOB_ID:=" + id, "SLURM_JOBID:=" + id, "SLURM_JOB_NAME:={name}", "SLURM_JOB_PARTITION:={queue}", "SLURM_RESTART_COUNT:={restarts}",
		"SLURM_JOB_NODELIST:={hosts}", "SLURM_NODELIST:={hosts}", "SLURM_JOB_NUM_NODES:={host_count}", "SLURM_NNODES:={host_count}",
		"SLURM_TASKS_PER_NODE:={host_tasks}", "SLURM_JOB_CPUS_PER_NODE:={host_slots}", "SLURM_CLUSTER_NAME=" + SlurmCluster,
	}
	if array != nil {
		env = append(env, "SLURM_ARRAY_JOB_ID:={job}", "SLURM_ARRAY_TASK_ID:={index}", fmt.Sprint("SLURM_ARRAY_TASK_COUNT=", array.Size()),
			fmt.Sprint("SLURM_ARRAY_TASK_MIN=", array.Index(0)), fmt.Sprint("SLURM_ARRAY_TASK_MAX=", array.Index(array.Size()-1)),
			fmt.Sprint("SLURM_ARRAY_TASK_STEP=", max(array.Spans[0].Step, 1)))
	}
	return env
}

func slurmTaskVariables() []string {
	return []string{
		"SLURMD_NODENAME:={host}", "SLURM_NODEID:={host_rank}", "SLURM_PROCID:={rank}", "SLURM_LOCALID:={local_rank}",
		"SLURM_CPUS_ON_NODE:={slots}", "SLURM_GPUS_ON_NODE:={gpu_count}",
		"SLURM_TOPOLOGY_ADDR:={host}", "SLURM_TOPOLOGY_ADDR_PATTERN=node", "SLURM_PRIO_PROCESS=0",
	}
}

// SlurmStepVariables are the entries that tell the tasks of one srun where they stand.
func SlurmStepVariables(tasks int32) []string {
	return append(slurmTaskVariables(),
		"SLURM_STEP_ID:={execs}", "SLURM_STEPID:={execs}", "SLURM_STEP_NODELIST:={step_hosts}", "SLURM_STEP_NUM_NODES:={step_host_count}",
		"SLURM_STEP_TASKS_PER_NODE:={step_host_tasks}", "SLURM_STEP_GPUS:={gpus}", "SLURM_GTIDS:={local_ranks}", fmt.Sprint("SLURM_STEP_NUM_TASKS=", tasks))
}

// Variables returns the entries that the front end gives a job's command. All that they
// depend on is in the arguments, or in the variables of the options that it was given.
func (f Frontend) Variables(request *Request, array *Array, given Variables) []string {
	env := SlurmJobVariables(array)
	switch f {
	case Sbatch:
		env = append(append(env, slurmTaskVariables()...),
			"ENVIRONMENT=BATCH", "HOSTNAME:={host}", "SLURM_GTIDS=0", "SLURM_JOB_GPUS:={gpus}", "SLURM_NODE_ALIASES=(null)")
	case Srun:
		env = append(env, SlurmStepVariables(request.Tasks)...)
	case Salloc:
		env = append(env, "SLURM_NODE_ALIASES=(null)")
	}
	if f.fillsHosts(request, given) && request.PerTask.Get(Slots) == 1 {
		env = append(env, "SLURM_TASKS_PER_NODE:={host_slots}")
	}
	if request.Tasks > 1 {
		// MPI's launchers are to find Slurm here, and not also xce's own way to the hosts.
		for _, name := range slices.Sorted(maps.Keys(MPIVariables("", nil, nil))) {
			env = append(env, name+":=")
		}
		if export := strings.ToUpper(given["SLURM_EXPORT_ENV"]); export == "" || strings.HasPrefix(export, "ALL") {
			env = append(env, "HYDRA_ENV:=none") // srun brings the environment, with each host's own values
		}
	}
	return env
}

// countsTasks reports whether a job is told its number of tasks, which Slurm does only if one was asked for.
func (f Frontend) countsTasks(request *Request, given Variables) bool {
	return f == Srun || given["SLURM_NTASKS"] != "" || request.Tasks > max(request.Hosts, 1)
}

// fillsHosts reports whether a job is told of as many tasks as its hosts have room for.
func (f Frontend) fillsHosts(request *Request, given Variables) bool {
	return request.Exclusive && !f.countsTasks(request, given)
}

// LaunchFor returns the launch of a step as a host is to get it. In a job of Slurm's dialect, what
// runs in the job's own environment is told of the job as it was placed, whatever has changed since the submit.
func (j *Job) LaunchFor(run *Run, step *Step, licences Amounts) *Launch {
	launch, frontend := cmp.Or(step.Launch, j.Launch), j.SubmittedWith()
	if frontend.Dialect() != Slurm {
		return launch
	}
	if launch.Env != j.Launch.Env {
		// The step has its caller's variables, and of those only this one can change while a job runs.
		if qos := j.label("qos"); qos != "" && j.StepFrontend(step) == Srun {
			return launch.With([]string{"SLURM_JOB_QOS=" + qos})
		}
		return launch
	}
	given := SlurmVariablesIn(strings.SplitSeq(launch.Env.String(), "\x00"))
	env := append(frontend.Variables(run.Request, j.Array, given), j.optionVariables(frontend, run.Request, given, licences)...)
	if slots := run.Request.PerTask.Get(Slots); slots > 1 && frontend.fillsHosts(run.Request, given) {
		tasks := make([]int64, len(run.Allocation.Shares))
		for i, share := range run.Allocation.Shares {
			tasks[i] = max(share.UsableSlots()/slots, 1)
		}
		env = append(env, "SLURM_TASKS_PER_NODE="+CompressCounts(tasks))
	}
	return launch.With(env)
}

func (s *Spec) label(key string) string {
	if i := slices.IndexFunc(s.Labels, func(label Label) bool { return label.Key == key }); i >= 0 {
		return s.Labels[i].Value
	}
	return ""
}
