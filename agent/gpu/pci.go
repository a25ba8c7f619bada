package gpu

import (
	"os"
	"slices"
	"strings"
)

const (
	pciDevices = "sys/bus/pci/devices"
	drmMajor   = 226
)

// describe fills in a device's CPUs and DRM nodes from its directory in sysfs.
func (r root) describe(device *Device, dir string) {
	device.NearCPUs = r.read(dir, "local_cpulist")
	for _, prefix := range [...]string{"card", "renderD"} {
		for _, minor := range r.numbered(dir+"/drm", prefix) {
			device.ExtraNodes = append(device.ExtraNodes, Number{drmMajor, minor})
		}
	}
}

// fellOffBus reports whether a device no longer answers, though its driver may still list it.
func (r root) fellOffBus(dir string) bool {
	if r.read(dir, "power/runtime_status") == "suspended" { // reading its configuration would wake it
		return false
	}
	config, err := os.Open(r.path(dir, "config"))
	if err != nil {
		return false
	}
	defer config.Close()
	// A device that is gone reads as all ones. Read the class and not the vendor id, since that is all ones for a
	// healthy virtual function too.
	var class [4]byte
	_, err = config.ReadAt(class[:], 8)
	return err == nil && class == [4]byte{0xff, 0xff, 0xff, 0xff}
}

// hasNVIDIACard reports whether the PCI bus has an NVIDIA GPU, with or without its driver.
func (r root) hasNVIDIACard() bool {
	const vendor, displayClass = "0x10de", "0x03"
	return slices.ContainsFunc(r.list(pciDevices), func(address string) bool {
		return r.read(pciDevices, address, "vendor") == vendor && strings.HasPrefix(r.read(pciDevices, address, "class"), displayClass)
	})
}
