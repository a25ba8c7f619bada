package gpu

import (
	"slices"
	"strconv"
)

// rescan scans the drivers, and returns the new inventory. Each known device keeps its id, even if it is lost, and a new
// device gets an id that has never been used.
func (in *Inventory) rescan(r root) Inventory {
	next := Inventory{Declared: in.Declared}
	var found []Device
	next.Maker, found = in.scan(r)
	var known []Device
	if next.Maker == in.Maker {
		known = slices.Clone(in.Devices)
	}
	nextID := len(known)

	// In a container, the driver lists all of the host's GPUs, but only the container's own have device nodes. If there
	// are no nodes at all and the admin has declared GPUs, the driver will create the nodes at first use.
	nodesWillAppear := in.Declared != nil && !slices.ContainsFunc(found, func(d Device) bool { return d.HasNode })
	for _, device := range found {
		i := slices.IndexFunc(known, device.sameAs)
		switch awaitsNode := i < 0 && nodesWillAppear || i >= 0 && !known[i].HasNode && in.Declared != nil; {
		case !device.HasNode && !awaitsNode:
			next.WithoutNode++
			continue
		case i < 0:
			device.ID = strconv.Itoa(nextID)
			nextID++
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

// scan reads the drivers. It prefers NVIDIA's GPUs, since an AMD GPU beside them is most often built into the CPU.
func (in *Inventory) scan(r root) (Maker, []Device) {
	nodes, hadNVIDIA := r.nvidiaNodes(), in.Maker == NVIDIA && len(in.Devices) > 0
	listed, listsAny := r.nvidiaListed(nodes)
	switch {
	case hadNVIDIA && slices.ContainsFunc(in.Devices, func(d Device) bool { return d.Address != "" }):
		return NVIDIA, listed // device nodes remain after the driver is unloaded, so trust only its list
	case listsAny && (hadNVIDIA || len(nodes) > 0 || in.Maker != AMD && len(r.amdListed()) == 0):
		return NVIDIA, listed
	case hadNVIDIA || len(nodes) > 0:
		return NVIDIA, nodes
	}
	if found := r.amdListed(); len(found) > 0 {
		return AMD, found
	}
	return in.Maker, nil
}

// sameAs reports whether two scans have found the same device. Minor numbers may change when the driver is reloaded.
func (d *Device) sameAs(other Device) bool {
	if d.Address != "" && other.Address != "" {
		return d.Address == other.Address && d.Instance == other.Instance
	}
	return d.Node == other.Node && d.Instance == other.Instance
}
