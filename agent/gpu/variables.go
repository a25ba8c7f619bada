package gpu

import (
	"slices"
	"strconv"
	"strings"
)

// Selectors are the variables that tell each vendor's runtime which GPUs to use. Any values that a job inherits were
// meant for another host.
var Selectors = [...]string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}

// Variables returns the variables that point a task at the GPUs in ids. runIDs is all of its run's GPUs. If isolated is set,
// the run can open only its own GPUs, so the vendor's runtime numbers only those.
func (in *Inventory) Variables(ids, runIDs []string, isolated bool) []string {
	if in.Maker == "" {
		list := strings.Join(ids, ",")
		return []string{"ROCR_VISIBLE_DEVICES=" + list, "CUDA_VISIBLE_DEVICES=" + list, "GPU_DEVICE_ORDINAL=" + list, "ZE_AFFINITY_MASK=" + list}
	}
	list := strings.Join(in.names(ids, runIDs, isolated), ",")
	if in.Maker == AMD {
		return []string{"ROCR_VISIBLE_DEVICES=" + list} // ROCm would apply any other selector on top of this one
	}
	return []string{"CUDA_VISIBLE_DEVICES=" + list, "CUDA_DEVICE_ORDER=PCI_BUS_ID"} // by default, CUDA puts the fastest first
}

// names returns the runtime's name for each of ids. It prefers indexes to UUIDs, since many programs accept only
// indexes.
func (in *Inventory) names(ids, runIDs []string, isolated bool) (names []string) {
	var visible []*Device
	indexesUnsure := false // the runtime may number the GPUs differently from this function
	for i := range in.Devices {
		if device := &in.Devices[i]; !isolated || slices.ContainsFunc(runIDs, func(id string) bool { return in.find(id) == device }) {
			if indexesUnsure = indexesUnsure || device.Lost || device.Instance != ""; !device.Lost {
				visible = append(visible, device)
			}
		}
	}
	notFound := slices.DeleteFunc(slices.Clone(runIDs), func(id string) bool { return in.find(id) != nil })
	for _, id := range ids {
		switch device := in.find(id); {
		case device == nil && isolated:
			names = append(names, strconv.Itoa(len(visible)+slices.Index(notFound, id)))
		case device != nil && device.Lost:
		case device == nil || device.ID != id:
			names = append(names, id) // as the admin has declared it
		case device.UUID != "" && device.Instance != "":
			names = append(names, "MIG-"+device.UUID+"/"+device.Instance)
		case device.UUID != "" && indexesUnsure:
			names = append(names, device.UUID)
		default:
			names = append(names, strconv.Itoa(slices.Index(visible, device)))
		}
	}
	return names
}
