package gpu

import (
	"slices"

	"xce/agent/supervisor/protocol"
)

// CanIsolate reports whether Deny can restrict a run to these GPUs. That needs the numbers of all their device nodes.
func (in *Inventory) CanIsolate(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		if device := in.find(id); device != nil {
			return device.NumbersUnknown
		}
		_, isIndex := parseNumber(id)
		return !isIndex
	})
}

// DeniedDevices returns the devices that a run with these GPUs must not open. That includes GPUs that may appear later.
func (in *Inventory) DeniedDevices(ids []string) (ranges []protocol.DeviceRange) {
	var denied []Number
	denyRange := func(major, first, last uint32) {
		for minor := first; minor <= last; minor++ {
			denied = append(denied, Number{major, minor})
		}
	}
	if denyRange(nvidiaMajor, 0, lastNVIDIAMinor); in.Maker == AMD {
		denyRange(drmMajor, firstRenderMinor, lastRenderMinor)
	}
	for i := range in.Devices {
		denied = append(denied, in.Devices[i].ExtraNodes...)
	}
	allowed := in.presumedNodes(ids)
	for _, device := range in.present(ids) {
		allowed = append(append(allowed, device.Node), device.ExtraNodes...)
		denied = append(denied, device.AllMIGCaps...)
	}
	slices.SortFunc(denied, Number.compare)
	for _, n := range slices.Compact(denied) {
		switch last := len(ranges) - 1; {
		case slices.Contains(allowed, n):
		case last >= 0 && ranges[last].Major == n.Major && ranges[last].LastMinor+1 == n.Minor:
			ranges[last].LastMinor++
		default:
			ranges = append(ranges, protocol.DeviceRange{Major: n.Major, FirstMinor: n.Minor, LastMinor: n.Minor})
		}
	}
	return ranges
}

// presumedNodes returns /dev/nvidiaN for each declared id N that matches no device that was found, unless that node is
// offered under another id.
func (in *Inventory) presumedNodes(ids []string) (nodes []Number) {
	for _, id := range ids {
		minor, isIndex := parseNumber(id)
		node := Number{nvidiaMajor, minor}
		if isIndex && in.find(id) == nil && !slices.ContainsFunc(in.present(in.Offered()), func(d *Device) bool { return d.Node == node }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
