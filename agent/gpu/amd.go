package gpu

import (
	"cmp"
	"fmt"
)

const (
	kfdNodes         = "sys/class/kfd/kfd/topology/nodes"
	firstRenderMinor = 128
	lastRenderMinor  = 255
)

// amdListed returns the GPUs of AMD's compute driver, in the order in which ROCm counts them.
func (r root) amdListed() (devices []Device) {
	for _, n := range r.numbered(kfdNodes, "") {
		node := fmt.Sprint(kfdNodes, "/", n)
		// A processor has 0, and a GPU that this cgroup may not use cannot be read.
		if id := r.read(node, "gpu_id"); id == "" || id == "0" {
			continue
		}
		facts := table(r.read(node, "properties"), " ")
		minor, _ := parseNumber(facts["drm_render_minor"])
		if minor < firstRenderMinor {
			devices = append(devices, Device{Address: node, HasNode: true, Unnumbered: true})
			continue
		}
		dir := fmt.Sprint("sys/class/drm/renderD", minor, "/device")
		if !r.has(dir, "local_cpulist") { // a partition is no PCI device of its own
			dir = pciDevices + "/" + amdAddress(facts)
		}
		if r.fellOffBus(dir) {
			continue
		}
		device := Device{Node: Number{drmMajor, minor}, HasNode: r.has(fmt.Sprint("dev/dri/renderD", minor))}
		device.Model = cmp.Or(r.read(dir, "product_name"), amdTarget(facts))
		r.describe(&device, dir)
		if !r.has(dir, fmt.Sprint("drm/renderD", minor)) {
			device.Needs = nil // those nodes are the first partition's
		}
		devices = append(devices, device)
	}
	return devices
}

// amdAddress is that of a node's card. The function, which numbers its partitions, is left at 0.
func amdAddress(facts map[string]string) string {
	domain, _ := parseNumber(facts["domain"])
	location, _ := parseNumber(facts["location_id"])
	return fmt.Sprintf("%04x:%02x:%02x.0", domain, location>>8, location>>3&0x1f)
}

// amdTarget is the compiler's name for a GPU, such as gfx90a, or "".
func amdTarget(facts map[string]string) string {
	version, _ := parseNumber(facts["gfx_target_version"])
	if version == 0 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
}
