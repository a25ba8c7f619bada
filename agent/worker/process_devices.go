package worker

import (
	"strings"

	"xce/fsm/model"
)

// deviceVariables lists the devices that a task was given. For a kind that it
// did not ask for the list is empty, so that it stays off other jobs' devices.
func (w *Identity) deviceVariables(share model.Share) []string {
	var variables []string
	for _, offered := range w.Offer.Devices {
		ids := share.DevicesOf(offered.Resource)
		name := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToUpper(offered.Resource))
		variables = append(variables, "XCE_"+name+"_DEVICES="+strings.Join(ids, ","))
		if offered.Resource == model.GPU {
			variables = append(variables, w.gpuVariables(ids)...)
		}
	}
	return variables
}

// gpuVariables are how the makers' runtimes learn which GPUs to use. AMD's apply
// ROCR_VISIBLE_DEVICES first, and then the next two to what is left, counted from 0.
func (w *Identity) gpuVariables(ids []string) []string {
	given := strings.Join(ids, ",")
	visible := given
	if w.AMD {
		visible = strings.Join(numbered(len(ids)), ",")
	}
	return []string{"ROCR_VISIBLE_DEVICES=" + given, "CUDA_VISIBLE_DEVICES=" + visible, "GPU_DEVICE_ORDINAL=" + visible, "ZE_AFFINITY_MASK=" + given}
}
