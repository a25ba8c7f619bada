package gpu

import (
	"slices"

	"xce/agent/supervisor/protocol"
)

// CanFence reports whether the numbers of all the devices that some ids name are known.
func (in *Inventory) CanFence(ids []string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool {
		if device := in.find(id); device != nil {
			return device.Unnumbered
		}
		_, isIndex := parseNumber(id)
		return !isIndex
	})
}

// Deny returns what a run that holds some GPUs must not open. That includes GPUs that are yet to come.
func (in *Inventory) Deny(ids []string) (ranges []protocol.DeviceRange) {
	var denied []Number
	span := func(major, first, last uint32) {
		for minor := first; minor <= last; minor++ {
			denied = append(denied, Number{major, minor})
		}
	}
	if span(nvidiaMajor, 0, lastNVIDIAMinor); in.Maker == AMD {
		span(drmMajor, firstRenderMinor, lastRenderMinor)
	}
	for i := range in.Devices {
		denied = append(denied, in.Devices[i].Needs...)
	}
	allowed := in.presumed(ids)
	for _, device := range in.present(ids) {
		allowed = append(append(allowed, device.Node), device.Needs...)
		denied = append(denied, device.Siblings...)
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

// presumed takes a declared id N that names no device for /dev/nvidiaN, unless that is offered under another.
func (in *Inventory) presumed(ids []string) (nodes []Number) {
	for _, id := range ids {
		minor, isIndex := parseNumber(id)
		node := Number{nvidiaMajor, minor}
		if isIndex && in.find(id) == nil && !slices.ContainsFunc(in.present(in.Offered()), func(d *Device) bool { return d.Node == node }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
