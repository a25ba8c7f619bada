package launch

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// An entry NAME:=TEXT is filled in by the worker when its task starts; see model.Facts.

// describesJob reports whether a variable is about the job that this command runs
// in, and so would mislead a job that it submits.
func describesJob(entry string) bool {
	name, ours := strings.CutPrefix(entry, "SLURM_")
	return ours && slices.ContainsFunc(strings.Fields("JOB ARRAY_ STEP NTASKS NPROCS NNODES NODE TASK CPUS_ MEM_PER_ GPUS PROCID LOCALID GTIDS RESTART_COUNT THREADS_PER_CORE"),
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// jobVariables describe a job to all that runs in it.
func (c *command) jobVariables(job *api.Options, array *model.Array) []string {
	o := &c.options
	id, tasksPerHost := "{job}", "{host_tasks}"
	counted := o.first("ntasks", "ntasks-per-node", "ntasks-per-gpu") != "" || job.Tasks > max(job.Hosts, 1)
	if array != nil {
		id = fmt.Sprintf("{job}{index:%d}", option.IndexDigits)
	}
	if job.Exclusive && !counted && job.Slots == 1 {
		tasksPerHost = "{host_slots}"
	}
	dir, _ := os.Getwd()
	host, _ := os.Hostname()
	env := []string{
		"SLURM_JOB_ID:=" + id, "SLURM_JOBID:=" + id, "SLURM_JOB_NAME:={name}", "SLURM_JOB_PARTITION:={queue}", "SLURM_RESTART_COUNT:={restarts}",
		"SLURM_JOB_NODELIST:={hosts}", "SLURM_NODELIST:={hosts}", "SLURM_JOB_NUM_NODES:={host_count}", "SLURM_NNODES:={host_count}",
		"SLURM_TASKS_PER_NODE:=" + tasksPerHost, "SLURM_JOB_CPUS_PER_NODE:={host_slots}",
		"SLURM_CLUSTER_NAME=" + option.Cluster, "SLURM_SUBMIT_DIR=" + dir, "SLURM_SUBMIT_HOST=" + host,
		"SLURM_JOB_USER=" + option.Me(), fmt.Sprint("SLURM_JOB_UID=", os.Getuid()), fmt.Sprint("SLURM_JOB_GID=", os.Getgid()),
	}
	if counted {
		env = append(env, fmt.Sprint("SLURM_NTASKS=", job.Tasks), fmt.Sprint("SLURM_NPROCS=", job.Tasks))
	}
	for name, variable := range map[string]string{
		"account": "JOB_ACCOUNT", "qos": "JOB_QOS", "dependency": "JOB_DEPENDENCY", "licenses": "JOB_LICENSES",
		"cpus-per-task": "CPUS_PER_TASK", "ntasks-per-node": "NTASKS_PER_NODE", "ntasks-per-gpu": "NTASKS_PER_GPU", "cpus-per-gpu": "CPUS_PER_GPU",
		"gpus": "GPUS", "gpus-per-node": "GPUS_PER_NODE", "gpus-per-task": "GPUS_PER_TASK",
		"hint": "HINT", "mem-bind": "MEM_BIND", "threads-per-core": "THREADS_PER_CORE", "ntasks-per-core": "NTASKS_PER_CORE",
	} {
		if value := o.value(name); value != "" {
			env = append(env, "SLURM_"+variable+"="+value)
		}
	}
	for name, variable := range map[string]string{"mem": "MEM_PER_NODE", "mem-per-cpu": "MEM_PER_CPU", "mem-per-gpu": "MEM_PER_GPU"} {
		if size := read(o, name, option.ParseSize); size > 0 {
			env = append(env, fmt.Sprintf("SLURM_%s=%d", variable, size>>20))
		}
	}
	if array != nil {
		env = append(env, "SLURM_ARRAY_JOB_ID:={job}", "SLURM_ARRAY_TASK_ID:={index}", fmt.Sprint("SLURM_ARRAY_TASK_COUNT=", array.Size()),
			fmt.Sprint("SLURM_ARRAY_TASK_MIN=", array.Index(0)), fmt.Sprint("SLURM_ARRAY_TASK_MAX=", array.Index(array.Size()-1)),
			fmt.Sprint("SLURM_ARRAY_TASK_STEP=", max(array.Spans[0].Step, 1)))
	}
	if job.Tasks > 1 {
		// MPI's launchers are to find Slurm here, and not also xce's own way to the hosts.
		for _, name := range slices.Sorted(maps.Keys(model.MPIVariables("", nil, nil))) {
			env = append(env, name+":=")
		}
		if export := strings.ToUpper(o.value("export")); export == "" || strings.HasPrefix(export, "ALL") {
			env = append(env, "HYDRA_ENV:=none") // srun brings the environment, with each host's own values
		}
	}
	return env
}

// taskVariables tell a process where it stands.
func taskVariables() []string {
	return []string{
		"SLURMD_NODENAME:={host}", "SLURM_NODEID:={host_rank}", "SLURM_PROCID:={rank}", "SLURM_LOCALID:={local_rank}",
		"SLURM_CPUS_ON_NODE:={slots}", "SLURM_GPUS_ON_NODE:={gpu_count}",
	}
}

func batchVariables() []string {
	return append(taskVariables(), "ENVIRONMENT=BATCH", "HOSTNAME:={host}", "SLURM_GTIDS=0", "SLURM_JOB_GPUS:={gpus}")
}

// stepVariables describe one srun's tasks.
func (c *command) stepVariables(tasks int32) []string {
	env := append(taskVariables(),
		"SLURM_STEP_ID:={execs}", "SLURM_STEPID:={execs}", "SLURM_STEP_NODELIST:={step_hosts}", "SLURM_STEP_NUM_NODES:={step_host_count}",
		"SLURM_STEP_TASKS_PER_NODE:={step_host_tasks}", "SLURM_STEP_GPUS:={gpus}", "SLURM_GTIDS:={local_ranks}", fmt.Sprint("SLURM_STEP_NUM_TASKS=", tasks))
	if !c.options.has("preserve-env") {
		env = append(env, "SLURM_NNODES:={step_host_count}", "SLURM_TASKS_PER_NODE:={step_host_tasks}",
			fmt.Sprint("SLURM_NTASKS=", tasks), fmt.Sprint("SLURM_NPROCS=", tasks))
	}
	if slots := c.options.value("cpus-per-task"); slots != "" {
		env = append(env, "SLURM_CPUS_PER_TASK="+slots)
	}
	return env
}
