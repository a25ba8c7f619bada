package core

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"xce/agent/gpu"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

func gpuHost(offer model.Offer, canDeny bool) *Reconciler {
	r := NewReconciler(Config{Offer: offer})
	r.Adopt(protocol.Hello{Format: model.Format2, CanDenyDevices: canDeny})
	inventory := gpu.Inventory{Maker: gpu.NVIDIA, Declared: DeclaredGPUs(offer)}
	for minor := range uint32(3) {
		inventory.Devices = append(inventory.Devices, gpu.Device{
			ID: fmt.Sprint(minor), Node: gpu.Number{Major: 195, Minor: minor}, Model: "Tesla T4", NearCPUs: fmt.Sprint(minor * 8),
		})
	}
	r.setGPUs(inventory)
	return r
}

// launchOnGPU2 assigns a step of a run that holds GPUs 1 and 2, and describes what is started.
func launchOnGPU2(r *Reconciler, step uint32, format uint8) string {
	placement := model.Placement{Share: model.Share{Devices: []model.Devices{{Resource: model.GPU, IDs: []string{"2"}}}}}
	if format >= model.Format2 {
		placement.RunDevices = []model.Devices{{Resource: model.GPU, IDs: []string{"1", "2"}}}
	}
	id := taskOf(1)
	id.Step = step
	reply := assigning(id, placement, model.Launch{Env: model.TextOf("ROCR_VISIBLE_DEVICES=1\x00CUDA_DEVICE_ORDER=FASTEST_FIRST")})
	for _, earlier := range slices.Backward(r.ids()) {
		reply.Tasks = slices.Insert(reply.Tasks, 0, model.Assignment{ID: earlier})
	}
	reply.Format = format
	commands, _ := r.Reconcile(r.Call(), 0, reply)
	if len(commands.Start) == 0 {
		return "nothing"
	}
	p := commands.Start[0]
	if p.Hooks != nil {
		p.Env = p.Hooks.Env
	}
	return fmt.Sprint(slices.DeleteFunc(p.Env, func(entry string) bool { return !strings.Contains(entry, "DEVICE") }), p.DeniedDevices, p.NearCPUs)
}

const (
	isolatedEnv   = "[XCE_GPU_DEVICES=2 CUDA_VISIBLE_DEVICES=1 CUDA_DEVICE_ORDER=PCI_BUS_ID] [{195 0 0} {195 3 247}]8,16"
	unisolatedEnv = "[XCE_GPU_DEVICES=2 CUDA_VISIBLE_DEVICES=2 CUDA_DEVICE_ORDER=PCI_BUS_ID] []"
)

func TestVariablesAgreeWithTheFence(t *testing.T) {
	for _, c := range []struct {
		name       string
		canDeny    bool
		step       uint32
		format     uint8
		want       string
		unenforced bool
	}{
		{"a task", true, 0, model.Format2, isolatedEnv, false},
		{"a hook", true, model.HookStep, model.Format2, unisolatedEnv, false},
		{"a host that cannot fence", false, 0, model.Format2, unisolatedEnv + "8,16", true},
		{"an old leader", true, 0, 0, unisolatedEnv + "16", true},
	} {
		r := gpuHost(model.Offer{}, c.canDeny)
		if got := launchOnGPU2(r, c.step, c.format); got != c.want {
			t.Errorf("%s: %s, want %s", c.name, got, c.want)
		}
		if got := r.Call().Offer.Unenforced; slices.Contains(got, gpuAccessUnenforced) != c.unenforced {
			t.Errorf("%s: not enforced are %q", c.name, got)
		}
	}
}

func TestARunThatBeganUnfencedStaysSo(t *testing.T) {
	r := gpuHost(model.Offer{}, true)
	launchOnGPU2(r, 0, 0)
	if got := launchOnGPU2(r, 1, model.Format2); got != unisolatedEnv+"8,16" {
		t.Error(got)
	}
}

func TestAGPUTaskWaitsForTheDriver(t *testing.T) {
	r := gpuHost(model.Offer{}, true)
	sound := r.gpus.Inventory
	r.setGPUs(gpu.Inventory{Stalled: true})
	if got := launchOnGPU2(r, 0, model.Format2); got != "nothing" || len(r.offer.Devices) > 0 {
		t.Errorf("it offers %+v, and starts %s", r.offer, got)
	}
	r.setGPUs(sound)
	if news, got := r.HasNews(), launchOnGPU2(r, 0, model.Format2); !news || got != isolatedEnv {
		t.Error(news, got)
	}
}

func TestTheAdminsWordStands(t *testing.T) {
	labelled := model.Offer{Labels: []model.Label{{Key: "gpu_type", Value: "small"}}}
	for text, want := range map[string]string{
		"scratch=0": "[{gpu [0 1 2]}] [gpu_model=Tesla_T4 gpu_type=small] true",
		"gpu=0,2":   "[{gpu [0 2]}] [gpu_model=Tesla_T4 gpu_type=small] true",
		"gpu=0":     "[] [gpu_type=small] false",
	} {
		declared, _ := WithResource(labelled, text)
		r := gpuHost(declared, true)
		if got := fmt.Sprint(r.offer.Devices, r.offer.Labels, r.gpus.Managed()); got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}
