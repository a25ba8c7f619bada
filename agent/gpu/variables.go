package gpu

import (
	"slices"
	"strconv"
	"strings"
)

// Selectors are the variables by which xce tells any maker's runtime which GPUs to use.
// Those that a job inherits were meant for another host.
var Selectors = [...]string{"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}

// Variables steer a process to some GPUs. If it is fenced, run is all that it can open,
// and a runtime counts only those.
func (in *Inventory) Variables(ids, run []string, fenced bool) []string {
	if in.Maker == "" {
		list := strings.Join(ids, ",")
		return []string{"ROCR_VISIBLE_DEVICES=" + list, "CUDA_VISIBLE_DEVICES=" + list, "GPU_DEVICE_ORDINAL=" + list, "ZE_AFFINITY_MASK=" + list}
	}
	list := strings.Join(in.names(ids, run, fenced), ",")
	if in.Maker == AMD {
		return []string{"ROCR_VISIBLE_DEVICES=" + list} // ROCm would apply any other to what this one leaves
	}
	return []string{"CUDA_VISIBLE_DEVICES=" + list, "CUDA_DEVICE_ORDER=PCI_BUS_ID"} // by default, CUDA puts the fastest first
}

// names returns what the runtime calls some GPUs. Indexes are preferred, since many programs take no other.
func (in *Inventory) names(ids, run []string, fenced bool) (names []string) {
	var counted []*Device
	doubtful := false // whether the runtime counts as this does
	for i := range in.Devices {
		if device := &in.Devices[i]; !fenced || slices.ContainsFunc(run, func(id string) bool { return in.find(id) == device }) {
			if doubtful = doubtful || device.Lost || device.Instance != ""; !device.Lost {
				counted = append(counted, device)
			}
		}
	}
	unfound := slices.DeleteFunc(slices.Clone(run), func(id string) bool { return in.find(id) != nil })
	for _, id := range ids {
		switch device := in.find(id); {
		case device == nil && fenced:
			names = append(names, strconv.Itoa(len(counted)+slices.Index(unfound, id)))
		case device != nil && device.Lost:
		case device == nil || device.ID != id:
			names = append(names, id) // as the admin spelt it
		case device.UUID != "" && device.Instance != "":
			names = append(names, "MIG-"+device.UUID+"/"+device.Instance)
		case device.UUID != "" && doubtful:
			names = append(names, device.UUID)
		default:
			names = append(names, strconv.Itoa(slices.Index(counted, device)))
		}
	}
	return names
}
