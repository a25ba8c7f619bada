package gpu

import (
	"slices"
	"strconv"
)

// next returns what the drivers show now. Each device that the inventory has keeps its id,
// lost or not, and a new one gets an id that has never been used.
func (in *Inventory) next(r root) Inventory {
	next := Inventory{Declared: in.Declared}
	var found []Device
	next.Maker, found = in.scan(r)
	var known []Device
	if next.Maker == in.Maker {
		known = slices.Clone(in.Devices)
	}
	unused := len(known)

	// A container sees all that the driver lists, but only its own nodes. Where there are
	// no nodes at all and the admin says that there are GPUs, first use will make them.
	trusted := in.Declared != nil && !slices.ContainsFunc(found, func(d Device) bool { return d.HasNode })
	for _, device := range found {
		i := slices.IndexFunc(known, device.is)
		switch awaited := i < 0 && trusted || i >= 0 && !known[i].HasNode && in.Declared != nil; {
		case !device.HasNode && !awaited:
			next.Nodeless++
			continue
		case i < 0:
			device.ID = strconv.Itoa(unused)
			unused++
		default:
			device.ID = known[i].ID
			known = slices.Delete(known, i, i+1)
		}
		next.Devices = append(next.Devices, device)
	}
	for _, device := range known {
		device.Lost = true
		next.Devices = append(next.Devices, device)
	}
	return next
}

// scan reads the drivers. It prefers NVIDIA's GPUs, since one of AMD's beside them is most often the processor's own.
func (in *Inventory) scan(r root) (Maker, []Device) {
	nodes, hadNVIDIA := r.nvidiaNodes(), in.Maker == NVIDIA && len(in.Devices) > 0
	listed, lists := r.nvidiaListed(nodes)
	switch {
	case hadNVIDIA && slices.ContainsFunc(in.Devices, func(d Device) bool { return d.Address != "" }):
		return NVIDIA, listed // nodes outlast the driver
	case lists && (hadNVIDIA || len(nodes) > 0 || in.Maker != AMD && len(r.amdListed()) == 0):
		return NVIDIA, listed
	case hadNVIDIA || len(nodes) > 0:
		return NVIDIA, nodes
	}
	if found := r.amdListed(); len(found) > 0 {
		return AMD, found
	}
	return in.Maker, nil
}

// is reports whether two scans have found the same device. Minors may change when the driver is loaded again.
func (d *Device) is(other Device) bool {
	if d.Address != "" && other.Address != "" {
		return d.Address == other.Address && d.Instance == other.Instance
	}
	return d.Node == other.Node && d.Instance == other.Instance
}
