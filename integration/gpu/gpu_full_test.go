//go:build full

package gpu

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestAJobOpensOnlyItsOwnGPUs(t *testing.T) {
	underEachFence(t, func(h *host) {
		h.nvidiaCards(2, 0, 1)
		h.nvidiaNodes(0, 1, 2)
		h.node("nvidiactl", 195, 255)
		h.start()
		h.awaitGPUs(3)
		h.hasLabels(map[string]string{"gpu_model": "NVIDIA_A100-SXM4-80GB", "gpu_type": "a100"})
		if h.saysUnenforced() {
			h.t.Error("it says that it cannot fence")
		}

		first := h.hold(1)
		h.sees("CUDA_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=0 opens nvidia2 nvidiactl", "job", "exec", "--job", first)
		for range 2 { // the second time, there are groups to use again
			h.sees("CUDA_VISIBLE_DEVICES= XCE_GPU_DEVICES= opens nvidiactl", "job", "run", "--env", "ROCR_VISIBLE_DEVICES=1")
			h.sees("CUDA_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=1 opens nvidia0 nvidiactl", "job", "run", "--resource", "gpu=1")
			h.sees("CUDA_VISIBLE_DEVICES=0,1 XCE_GPU_DEVICES=1,2 opens nvidia0 nvidia1 nvidiactl", "job", "run", "--resource", "gpu=2")
		}

		// The tasks of a job may open one another's, for transfers between GPUs.
		lines := strings.Split(h.WithEnv("LOOK="+look).WithShell(`srun -n2 --gpus-per-task=a100:1 sh -c "$LOOK"; exit`).Must(), "\n")
		slices.Sort(lines)
		if want := []string{
			"CUDA_VISIBLE_DEVICES=0 SLURM_STEP_GPUS=1 XCE_GPU_DEVICES=1 opens nvidia0 nvidia1 nvidiactl",
			"CUDA_VISIBLE_DEVICES=1 SLURM_STEP_GPUS=2 XCE_GPU_DEVICES=2 opens nvidia0 nvidia1 nvidiactl",
		}; !slices.Equal(lines, want) {
			h.t.Errorf("the tasks see %q", lines)
		}
	})
}

func TestGPUsThatComeLateOrAreLost(t *testing.T) {
	underEachFence(t, func(h *host) {
		h.nvidiaCards(0, 1, 2)
		h.start()
		early := h.hold(0)
		h.awaitGPUs(0)
		h.nvidiaNodes(0, 1, 2)
		h.awaitGPUs(3)
		h.sees("CUDA_VISIBLE_DEVICES= XCE_GPU_DEVICES= opens", "job", "exec", "--job", early)

		first, second := h.hold(1), h.hold(1)
		h.Must("job", "kill", first)
		h.AwaitEnd(first)
		h.check(os.RemoveAll(h.path(listing(0))))
		h.awaitGPUs(2)
		for range 2 {
			h.sees("CUDA_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=2 opens nvidia2", "job", "run", "--resource", "gpu=1")
			h.sees("CUDA_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=1 opens nvidia1", "job", "exec", "--job", second)
			h.Restart()
			h.AwaitReady()
		}
		h.nvidiaCards(0)
		h.awaitGPUs(3)
		h.sees("CUDA_VISIBLE_DEVICES=0,1 XCE_GPU_DEVICES=0,2 opens nvidia0 nvidia2", "job", "run", "--resource", "gpu=2")
	})
}

func TestMIGInstancesAreKeptApart(t *testing.T) {
	underEachFence(t, func(h *host) {
		h.nvidiaCards(1, 0)
		h.nvidiaNodes(0, 1)
		h.migInstance(1, 1, 147)
		h.migInstance(1, 2, 156)
		h.start()
		h.awaitGPUs(3)
		for _, want := range []string{
			"CUDA_VISIBLE_DEVICES=MIG-GPU-b0/1/0 XCE_GPU_DEVICES=0 opens nvidia-cap147 nvidia-cap148 nvidia1",
			"CUDA_VISIBLE_DEVICES=MIG-GPU-b0/2/0 XCE_GPU_DEVICES=1 opens nvidia-cap156 nvidia-cap157 nvidia1",
			"CUDA_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=2 opens nvidia0",
		} {
			h.sees(want, "job", "exec", "--job", h.hold(1))
		}
	})
}

func TestAMDsGPUs(t *testing.T) {
	underEachFence(t, func(h *host) {
		const nodes = "sys/class/kfd/kfd/topology/nodes/"
		h.node("kfd", capsMajor, 0)
		h.write(nodes+"0/gpu_id", "0\n")
		for node, minor := range map[string]uint32{"1": 201, "2": 200} {
			h.write(nodes+node+"/gpu_id", "53902\n")
			h.write(nodes+node+"/properties", fmt.Sprintln("gfx_target_version 90402\ndrm_render_minor", minor))
			h.node(fmt.Sprint("dri/renderD", minor), 226, minor)
		}
		h.start("--label", "gpu_type=mi300x")
		h.awaitGPUs(2)
		h.hasLabels(map[string]string{"gpu_model": "gfx942", "gpu_type": "mi300x"})
		h.sees("ROCR_VISIBLE_DEVICES= XCE_GPU_DEVICES= opens kfd", "job", "run")
		h.sees("ROCR_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=0 opens kfd renderD201", "job", "exec", "--job", h.hold(1))
		h.sees("ROCR_VISIBLE_DEVICES=0 XCE_GPU_DEVICES=1 opens kfd renderD200", "job", "run", "--resource", "gpu=1", "--env", "CUDA_VISIBLE_DEVICES=1")
	})
}

func TestDeclaredGPUsWithNodesAloneAndHooks(t *testing.T) {
	h := newHost(t, onlyBPF)
	h.nvidiaNodes(0, 1, 2)
	prolog, seen := h.path("prolog"), h.path("seen")
	rig.WriteProgram(t, prolog, []byte("#!/bin/sh\n"+look+" >"+rig.Quote(seen)+"\n"))
	h.start("--resource", "gpu=0,2", "--prolog", prolog)
	h.awaitGPUs(2)
	h.sees("CUDA_VISIBLE_DEVICES=0,1 XCE_GPU_DEVICES=0,2 opens nvidia0 nvidia2", "job", "run", "--resource", "gpu=2")
	if got, err := os.ReadFile(seen); string(got) != "CUDA_VISIBLE_DEVICES=0,2 XCE_GPU_DEVICES=0,2 opens nvidia0 nvidia1 nvidia2\n" {
		t.Errorf("the prolog sees %s, %v", got, err)
	}
}

func TestAHostThatCannotFenceSaysSo(t *testing.T) {
	h := newHost(t, cannotDeny)
	h.nvidiaCards(1, 0)
	h.nvidiaNodes(0, 1)
	h.start()
	h.awaitGPUs(2)
	h.hold(1)
	h.sees("CUDA_VISIBLE_DEVICES=1 XCE_GPU_DEVICES=1 opens nvidia0 nvidia1", "job", "run", "--resource", "gpu=1")
	if !h.saysUnenforced() {
		t.Error("worker show does not say so")
	}
}

func TestAHungDriverHoldsUpNoOtherJob(t *testing.T) {
	h := newHost(t, onlyBPF)
	h.nvidiaNodes(0)
	information := h.path(listing(0) + "/information")
	h.check(os.MkdirAll(filepath.Dir(information), 0o755))
	h.check(unix.Mkfifo(information, 0o644))
	pipe, err := os.OpenFile(information, os.O_RDWR, 0)
	h.check(err)
	h.start()
	if got := h.Must("job", "run", "sh", "-c", look); !strings.HasSuffix(got, " opens") || h.ShowWorker("g1").Resources[model.GPU].Total != 0 {
		t.Errorf("a job sees %s on %+v", got, h.ShowWorker("g1"))
	}
	h.check(os.Remove(information))
	h.nvidiaCards(0)
	h.check(pipe.Close())
	h.awaitGPUs(1)
}

func TestAJobRunsNearItsGPU(t *testing.T) {
	h := newHost(t, "true")
	var allowed unix.CPUSet
	h.check(unix.SchedGetaffinity(0, &allowed))
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	near := fmt.Sprintln(cpus[len(cpus)-1]) // any other job would get the first
	h.nvidiaCards(0)
	h.nvidiaNodes(0)
	h.write("sys/bus/pci/devices/"+address(0)+"/local_cpulist", near)
	h.start("--slots", fmt.Sprint(len(cpus)))
	h.awaitGPUs(1)
	if got := h.Must("job", "run", "--resource", "gpu=1", "grep", "Cpus_allowed_list", "/proc/self/status"); !strings.HasSuffix(got+"\n", "\t"+near) {
		t.Errorf("%s, want %s", got, near)
	}
}
