package launch

import (
	"encoding/json"
	"strings"
	"testing"

	"xce/agent/api"
)

func asJSON(value any) string {
	data, _ := json.Marshal(value)
	return strings.ReplaceAll(string(data), `"`, "")
}

func TestStepBindings(t *testing.T) {
	for line, want := range map[string]string{
		"a": "{cpu:fit}",
		"--cpu-bind=v,map_cpu:0,0x2*2 --mem_bind=p,mask_mem:a,b a": "{cpu:map_cpu,cpu_list:[0,0x2*2],mem:mask_mem,mem_list:[a,b],mem_prefer:true,verbose:true}",
		"--cpu_bind=mask_cpu=f,quiet --mpi=pmi2 a":                 "pmi{cpu:mask_cpu,cpu_list:[f]}",
		"SLURM_CPU_BIND=Cores SLURM_MPI_TYPE=pmix_v4 a":            "pmix{cpu:cores}",
		"--hint=nomultithread --cpu-bind=verbose a":                "{cpu:threads,threads_per_core:1,verbose:true}",
		"--hint=compute_bound --cpu-bind=sockets a":                "{cpu:sockets}",
		"SLURM_HINT=nomultithread --cpu-bind=cores a":              "{cpu:cores,threads_per_core:1}",
		"SLURM_THREADS_PER_CORE=1 --hint=multithread a":            "{cpu:auto}",
		"SLURM_THREADS_PER_CORE=2 SLURM_MEM_BIND=local a":          "{cpu:threads,mem:local,threads_per_core:2}",
		"SLURM_NTASKS_PER_CORE=1 a":                                "{tasks_per_core:1}",
		"SLURM_NTASKS_PER_CORE=1 -O a":                             "{cpu:fit}",
		"SLURM_HINT=nomultithread SLURM_MPI_TYPE=pmix /bin/orted":  "none{cpu:none,threads_per_core:1}",
	} {
		t.Run(line, func(t *testing.T) {
			c, cmdLine, args, _ := prepare(t, srun, line, "")
			err := c.mergeOptions(c.fromEnvironment(true), cmdLine)
			var command api.Command
			c.bindTasks(&command, args[0], "fit")
			if got := command.MPI + asJSON(command.Binding); got != want || err != nil || c.options.err != nil {
				t.Errorf("got %s, %v, %v", got, err, c.options.err)
			}
		})
	}
}

func TestABatchJobHoldsCoresAndPassesItsBindingOn(t *testing.T) {
	request, stderr, _ := batchRequest(t, "--mem-bind=local", "#SBATCH --hint=nomultithread")
	env := strings.Join(request.Env, " ")
	if got := asJSON(request.Binding); got != "{cpu:none,threads_per_core:1}" || stderr != "" ||
		!strings.Contains(env, " SLURM_HINT=nomultithread") || !strings.Contains(env, " SLURM_MEM_BIND=local") {
		t.Errorf("got %s, %q and %s", got, stderr, env)
	}
}

func TestPyxisImages(t *testing.T) {
	t.Chdir("/")
	for text, want := range map[string]string{
		"alpine": "docker://alpine", "me@nvcr.io#nvidia/pytorch:24.01": "docker://nvcr.io/nvidia/pytorch:24.01",
		"docker://r.io:5000#a@sha256:ab": "docker://r.io:5000/a@sha256:ab", "me@a@sha256:ab": "docker://a@sha256:ab",
		"oras://r.io/a": "oras://r.io/a", "./root": "/root", "nvidia+cuda.sqsh": "/nvidia+cuda.sqsh", "/a#b@c": "/a#b@c",
	} {
		if got, err := parseImage(text); got != want || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
}

func TestPyxisOptions(t *testing.T) {
	for line, want := range map[string]string{
		"": "{image:docker://r.io/a,mounts:[{source:/a},{source:/b,target:/c,read_only:true}],image_env:true,no_home:true,writable:true}",
		"PYXIS_CONTAINER_WORKDIR=/w --container-readonly --container-mount-home --container-remap-root --container-mounts=/d --container-env=A --container-env=B": "" +
			"{image:docker://r.io/a,mounts:[{source:/d}],workdir:/w,image_env:true,keep_env:[A,B],remap_root:true}",
	} {
		t.Run(line, func(t *testing.T) {
			request, stderr, _ := batchRequest(t, line, `#SBATCH --container-image=r.io#a --container-mounts=/a --container-writable`,
				"#SBATCH --container-mounts=/b:/c:ro+rprivate --no-container-mount-home")
			if got := asJSON(request.Container); got != want || stderr != "" {
				t.Errorf("got %s, %s", got, stderr)
			}
		})
	}
	if request, stderr, _ := batchRequest(t, "PYXIS_CONTAINER_MOUNTS=/a"); request.Container != nil || stderr != "" {
		t.Errorf("a variable alone gave %+v, %s", request.Container, stderr)
	}
}

func TestGPUsAreCountedExactly(t *testing.T) {
	for line, want := range map[string]string{
		"-N2 -n4 --gpus-per-task=2":                                   "slots:1,hosts:2,tasks:4,gpus_per_task:2",
		"-n9 --ntasks-per-node=4 --gpus-per-task=1":                   "slots:1,hosts:3,tasks:9,gpus_per_task:1",
		"-N2 -n3 --gpus-per-task=2 --cpus-per-gpu=3 --mem-per-gpu=1M": "slots:6,mem:2097152,hosts:2,tasks:3,gpus_per_task:2",
		"-N2 -G3":                             "slots:1,hosts:2,tasks:2,gpus:3",
		"-N2 -n3 -G3":                         "slots:1,hosts:2,tasks:3,gpus_per_task:1",
		"-n4 --ntasks-per-gpu=2":              "slots:1,resources:{gpu:2},hosts:1,tasks:4",
		"-N2 -G3 --ntasks-per-gpu=2":          "slots:1,hosts:2,tasks:6,tasks_per_gpu:2",
		"-N2 --gres=gpu:2 --ntasks-per-gpu=2": "slots:1,resources:{gpu:2},hosts:2,tasks:8",
		"--exclusive --mem=0":                 "slots:1,hosts:1,tasks:1,all_mem:true,all_resources:true,exclusive:true",
	} {
		c, cmdLine, _, _ := prepare(t, sbatch, line, "")
		c.options.Layer = cmdLine
		var job api.Options
		if c.resources(&job, new(c.options.shape())); asJSON(job) != "{"+want+"}" || c.options.err != nil {
			t.Errorf("%s: got %s, %v", line, asJSON(job), c.options.err)
		}
	}
}
