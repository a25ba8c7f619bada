package gpu

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestIDsFollowThePCIBus(t *testing.T) {
	h := newHost(t)
	h.cards(2, 0, 1)
	h.nodes(0, 1, 2)
	h.write("dev/nvidiactl", "")
	h.write("dev/nvidia-uvm", "")
	h.write(pciDevices+"/"+address(0)+"/local_cpulist", "0-3\n")
	h.write(pciDevices+"/"+address(2)+"/local_cpulist", "4-7,12\n")
	h.write(pciDevices+"/"+address(2)+"/drm/renderD129/dev", "")
	h.offers("0,1,2")
	h.denies("", "[{195 0 247} {226 129 129}]")
	h.denies("0", "[{195 0 1} {195 3 247} {226 129 129}]")
	h.denies("0,2", "[{195 0 0} {195 3 247}]")
	h.shows("2", "2", "0", "2")
	h.shows("2", "0,2", "1", "2")
	h.shows("", "0,2", "", "")
	if got := h.NearCPUs(ids("0,1,2")); got != "0-3,4-7,12" {
		t.Errorf("the near CPUs are %q", got)
	}
	if got := h.Variables(nil, nil, true); !slices.Equal(got, []string{"CUDA_VISIBLE_DEVICES=", "CUDA_DEVICE_ORDER=PCI_BUS_ID"}) {
		t.Errorf("the variables are %q", got)
	}
}

func TestOnlyGPUsWithNodesAreOffered(t *testing.T) {
	h := newHost(t)
	if h.offers(""); h.Managed() {
		t.Error("a host with no sign of a GPU fences its jobs")
	}
	h.cards(0, 1, 2)
	if h.offers(""); !h.Managed() || h.WithoutNode != 3 {
		t.Errorf("before its nodes are made, the host is %+v", h.Inventory)
	}
	h.nodes(1, 2, 7)
	h.offers("0,1")
	h.denies("0", "[{195 0 0} {195 2 247}]")
	h.shows("1", "1", "0", "1")

	h.nodes(0)
	h.offers("0,1,2")
	h.denies("0", "[{195 0 0} {195 2 247}]")
	h.shows("2", "0,2", "0", "0")
}

func TestNodesAloneAreEnough(t *testing.T) {
	h := newHost(t)
	h.nodes(10, 2)
	h.offers("0,1")
	h.denies("1", "[{195 0 9} {195 11 247}]")
	h.cards(10, 2)
	h.offers("0,1")
	h.denies("1", "[{195 0 9} {195 11 247}]")
}

func TestALossRenamesNothing(t *testing.T) {
	for how, lose := range map[string]func(*host){
		"node":     func(h *host) { h.remove("dev/nvidia0") },
		"listing":  func(h *host) { h.remove(nvidiaGPUs + "/" + address(0)) },
		"excluded": func(h *host) { h.edit(information(0), "No", "Yes") },
		"bus":      func(h *host) { h.write(pciDevices+"/"+address(0)+"/config", strings.Repeat("\xff", 64)) },
	} {
		for _, declared := range [][]string{nil, ids("0,1,2")} {
			t.Run(fmt.Sprint(how, declared), func(t *testing.T) {
				h := newHost(t, declared...)
				h.cards(0, 1, 2)
				h.nodes(0, 1, 2)
				h.offers("0,1,2")
				lose(h)
				h.edit(information(2), "b2", "????????-????")
				h.offers("1,2")
				h.denies("1", "[{195 0 0} {195 2 247}]")
				h.shows("1", "1", "0", "GPU-b1")
				h.shows("2", "2", "0", "1")
				h.shows("0,1", "0,1", "GPU-b1", "GPU-b1")

				h.remove(pciDevices)
				h.cards(1, 2, 0) // the driver is loaded again
				h.nodes(0)
				h.offers("0,1,2")
				h.denies("2", "[{195 1 247}]")
				h.remove("proc")
				h.offers("")
			})
		}
	}
}

func TestDeclaredGPUs(t *testing.T) {
	h := newHost(t, "0", "2")
	h.offers("0,2")
	h.denies("2", "[{195 0 1} {195 3 247}]")
	want := []string{"ROCR_VISIBLE_DEVICES=2", "CUDA_VISIBLE_DEVICES=2", "GPU_DEVICE_ORDINAL=2", "ZE_AFFINITY_MASK=2"}
	if got := h.Variables(ids("2"), ids("2"), true); !slices.Equal(got, want) {
		t.Errorf("with no driver, the variables are %q", got)
	}

	h.cards(2, 1, 0) // the first job will create their device nodes
	h.offers("0,2")
	h.denies("2", "[{195 1 247}]")
	h.shows("2", "2", "0", "2")
	h.nodes(0, 1, 2)
	h.offers("0,2")
	h.denies("0,2", "[{195 1 1} {195 3 247}]")

	h = newHost(t, "0", "1", "2")
	h.nodes(1)
	h.offers("0,1,2")
	h.denies("1", "[{195 0 247}]") // that node is GPU 0's
	h.shows("0,2", "0,2", "0,1", "0,2")

	h = newHost(t, "GPU-b1", "MIG-5c89852c")
	h.cards(1, 0)
	h.nodes(0, 1)
	h.offers("GPU-b1,MIG-5c89852c")
	h.denies("GPU-b1", "[{195 1 247}]")
	h.shows("GPU-b1", "GPU-b1", "GPU-b1", "GPU-b1")
	if h.CanIsolate(ids("MIG-5c89852c")) {
		t.Error("it would fence a job from a device that it cannot find")
	}
}

func TestMIGInstances(t *testing.T) {
	for _, hidden := range []bool{false, true} {
		h := newHost(t)
		h.cards(1, 0)
		h.nodes(0, 1)
		h.write("proc/devices", "Character devices:\n195 nvidia\n234 nvidia-caps-imex-channels\n235 nvidia-caps\n")
		h.write("proc/driver/nvidia-caps/mig-minors", "config 1\nmonitor 2\ngpu0/gi0/access 3\ngpu0/gi0/ci0/access 4\n"+
			"gpu1/gi2/access 20\ngpu1/gi2/ci0/access 21\ngpu1/gi2/ci1/access 22\ngpu1/gi10/access 23\ngpu1/gi10/ci0/access 24\n")
		for instance, minor := range map[string]int{"gi2": 20, "gi2/ci0": 21, "gi10": 23, "gi10/ci0": 24} {
			if hidden {
				h.write(fmt.Sprint("dev/nvidia-caps/nvidia-cap", minor), "")
			} else {
				h.write(capabilities+"/gpu1/mig/"+instance+"/access", fmt.Sprint("DeviceFileMinor: ", minor, "\nDeviceFileMode: 292\n"))
			}
		}
		h.offers("0,1,2")
		h.denies("1", "[{195 0 0} {195 2 247} {235 20 22}]")
		h.denies("2", "[{195 1 247} {235 20 21} {235 23 24}]")
		h.shows("1", "1", "MIG-GPU-b0/10/0", "MIG-GPU-b0/10/0")
		h.shows("2", "2", "0", "GPU-b1")
		if got := fmt.Sprint(h.Labels()); got != "[gpu_model=NVIDIA_A100-SXM4-80GB gpu_type=a100+a100_mig]" {
			t.Errorf("the labels are %s", got)
		}
	}
}

func TestAMD(t *testing.T) {
	h := newHost(t)
	h.amd(2, 130)
	h.amd(10, 129)
	h.amd(11, 131)
	h.remove("dev/dri/renderD131")
	for name, text := range map[string]string{"local_cpulist": "8-15\n", "drm/card1/dev": "", "drm/renderD129/dev": ""} {
		h.write("sys/class/drm/renderD129/device/"+name, text)
	}
	h.offers("0,1")
	h.denies("0", "[{195 0 247} {226 1 1} {226 128 129} {226 131 255}]")
	h.denies("1", "[{195 0 247} {226 128 128} {226 130 255}]")
	h.shows("1", "1", "0", "1")
	got := fmt.Sprint(h.Variables(ids("1"), ids("0,1"), true), h.Labels(), h.NearCPUs(ids("1")))
	if got != "[ROCR_VISIBLE_DEVICES=1] [gpu_model=gfx90a gpu_type=gfx90a]8-15" {
		t.Error(got)
	}

	h.nodes(0)
	h.offers("0")
	h.remove("dev/nvidia0")
	h.offers("")
}

func TestShortNames(t *testing.T) {
	for model, want := range map[string]string{
		"NVIDIA H100 80GB HBM3": "h100", "Tesla V100-PCIE-32GB": "v100", "NVIDIA GeForce RTX 4090": "rtx4090", "NVIDIA RTX A6000": "a6000",
		"NVIDIA L40S": "l40s", "AMD Instinct MI250X": "mi250x", "TITAN V": "titan_v",
	} {
		if got := shortName(strings.Fields(model)); got != want {
			t.Errorf("%s is %s, want %s", model, got, want)
		}
	}
}
