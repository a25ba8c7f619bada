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

// describe adds what sysfs says of a device, given its folder there.
func (r root) describe(device *Device, dir string) {
	device.NearCPUs = r.read(dir, "local_cpulist")
	for _, prefix := range [...]string{"card", "renderD"} {
		for _, minor := range r.numbered(dir+"/drm", prefix) {
			device.Needs = append(device.Needs, Number{drmMajor, minor})
		}
	}
}

// fellOffBus reports whether a device no longer answers, though its driver may still list it.
func (r root) fellOffBus(dir string) bool {
	if r.read(dir, "power/runtime_status") == "suspended" { // asking would wake it
		return false
	}
	config, err := os.Open(r.path(dir, "config"))
	if err != nil {
		return false
	}
	defer config.Close()
	// The class is read, since a virtual function that is healthy has all ones for its vendor.
	var class [4]byte
	_, err = config.ReadAt(class[:], 8)
	return err == nil && class == [4]byte{0xff, 0xff, 0xff, 0xff}
}

// hasNVIDIACard reports whether there is one on the bus, with or without its driver.
func (r root) hasNVIDIACard() bool {
	const vendor, displayClass = "0x10de", "0x03"
	return slices.ContainsFunc(r.list(pciDevices), func(address string) bool {
		return r.read(pciDevices, address, "vendor") == vendor && strings.HasPrefix(r.read(pciDevices, address, "class"), displayClass)
	})
}
