package gpu

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	nvidiaGPUs  = "proc/driver/nvidia/gpus"
	nvidiaMajor = 195
	// Higher minors are nodes that every job may open, such as nvidiactl.
	lastNVIDIAMinor = 247
)

// nvidiaNodes returns the GPUs that have a device node, sorted by minor number.
func (r root) nvidiaNodes() (devices []Device) {
	var minors []uint32
	for _, minor := range r.numbered("dev", "nvidia") {
		number, exists := r.deviceNumber(fmt.Sprint("dev/nvidia", minor))
		if number.Major == nvidiaMajor {
			minor = number.Minor // a container may have it under another name
		}
		if exists && minor <= lastNVIDIAMinor {
			minors = append(minors, minor)
		}
	}
	slices.Sort(minors)
	for _, minor := range slices.Compact(minors) {
		devices = append(devices, Device{Node: Number{nvidiaMajor, minor}, HasNode: true})
	}
	return devices
}

// nvidiaListed returns the GPUs that the driver can use, in PCI order, and whether the driver lists any GPU at all.
func (r root) nvidiaListed(nodes []Device) (devices []Device, listsAny bool) {
	addresses, mig := r.list(nvidiaGPUs), migReader{root: r}
	for _, address := range addresses {
		dir := pciDevices + "/" + strings.ToLower(address)
		if r.fellOffBus(dir) {
			continue
		}
		properties := parseKeyValues(r.read(nvidiaGPUs, address, "information"), ":")
		minor, known := parseNumber(properties["Device Minor"])
		if !known || minor > lastNVIDIAMinor || cmp.Or(properties["GPU Excluded"], properties["Blacklisted"]) == "Yes" {
			continue
		}
		device := Device{Address: address, Node: Number{nvidiaMajor, minor}}
		device.HasNode = slices.ContainsFunc(nodes, func(node Device) bool { return node.Node == device.Node })
		if model := properties["Model"]; model != "Unknown" {
			device.Model = model
		}
		if uuid := properties["GPU UUID"]; strings.HasPrefix(uuid, "GPU-") && !strings.Contains(uuid, "?") {
			device.UUID = uuid
		}
		r.describe(&device, dir)
		devices = append(devices, mig.splitByInstance(device)...)
	}
	return devices, len(addresses) > 0
}
