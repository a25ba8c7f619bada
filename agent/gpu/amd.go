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

// amdListed returns the GPUs that AMD's compute driver lists, in the order in which ROCm numbers them.
func (r root) amdListed() (devices []Device) {
	for _, n := range r.numbered(kfdNodes, "") {
		node := fmt.Sprint(kfdNodes, "/", n)
		// A CPU has the id 0, and the id of a GPU that this cgroup may not use cannot be read.
		if id := r.read(node, "gpu_id"); id == "" || id == "0" {
			continue
		}
		properties := parseKeyValues(r.read(node, "properties"), " ")
		minor, _ := parseNumber(properties["drm_render_minor"])
		if minor < firstRenderMinor {
			devices = append(devices, Device{Address: node, HasNode: true, NumbersUnknown: true})
			continue
		}
		dir := fmt.Sprint("sys/class/drm/renderD", minor, "/device")
		if !r.has(dir, "local_cpulist") { // a partition of a GPU is not a PCI device of its own
			dir = pciDevices + "/" + amdAddress(properties)
		}
		if r.fellOffBus(dir) {
			continue
		}
		device := Device{Node: Number{drmMajor, minor}, HasNode: r.has(fmt.Sprint("dev/dri/renderD", minor))}
		device.Model = cmp.Or(r.read(dir, "product_name"), amdTarget(properties))
		r.describe(&device, dir)
		if !r.has(dir, fmt.Sprint("drm/renderD", minor)) {
			device.ExtraNodes = nil // those DRM nodes belong to the card's first partition
		}
		devices = append(devices, device)
	}
	return devices
}

// amdAddress returns the PCI address of a KFD node's card. The PCI function, which numbers the card's partitions, is
// left at 0.
func amdAddress(properties map[string]string) string {
	domain, _ := parseNumber(properties["domain"])
	location, _ := parseNumber(properties["location_id"])
	return fmt.Sprintf("%04x:%02x:%02x.0", domain, location>>8, location>>3&0x1f)
}

// amdTarget returns the compiler's name for a GPU, such as gfx90a, or "".
func amdTarget(properties map[string]string) string {
	version, _ := parseNumber(properties["gfx_target_version"])
	if version == 0 {
		return ""
	}
	return fmt.Sprintf("gfx%d%x%x", version/10000, version/100%100, version%100)
}
