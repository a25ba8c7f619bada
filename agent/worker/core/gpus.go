package core

import (
	"slices"

	"xce/agent/gpu"
	"xce/fsm/model"
)

const gpuAccessUnenforced = "access to GPUs"

// gpus is what is known of the host's GPUs.
type gpus struct {
	gpu.Inventory
	canDenyDevices bool // the supervisor can deny a task access to other jobs' GPUs
	oldLeader      bool // the leader's format is 1, which sends a task's GPUs but not all of its run's
}

func (g *gpus) canIsolate(ids []string) bool {
	return g.canDenyDevices && !g.oldLeader && g.CanIsolate(ids)
}

func (r *Reconciler) setGPUs(inventory gpu.Inventory) {
	r.gpus.Inventory, r.dirty = inventory, true
	r.offerGPUs()
}

func (r *Reconciler) noteLeaderFormat(format uint8) {
	if old := format < model.Format2; old != r.gpus.oldLeader {
		before := r.offer
		r.gpus.oldLeader = old
		r.offerGPUs()
		r.dirty = r.dirty || !before.Equal(&r.offer)
	}
}

// offerGPUs brings the offer up to date. It changes no list in place, since earlier SyncRequests share the lists.
func (r *Reconciler) offerGPUs() {
	ids := r.gpus.Offered()
	r.offer = withDevices(r.offer, model.GPU, ids)
	r.offer.LostGPUs = r.gpus.Missing()

	r.offer.Labels = slices.Clone(r.config.Offer.Labels)
	for _, label := range r.gpus.Labels() {
		if !slices.ContainsFunc(r.config.Offer.Labels, func(given model.Label) bool { return given.Key == label.Key }) {
			r.offer.Labels = append(r.offer.Labels, label)
		}
	}
	slices.SortFunc(r.offer.Labels, model.Label.Compare)

	r.offer.Unenforced = slices.DeleteFunc(slices.Clone(r.offer.Unenforced), func(what string) bool { return what == gpuAccessUnenforced })
	if len(ids) > 0 && !r.gpus.canIsolate(ids) {
		r.offer.Unenforced = append(r.offer.Unenforced, gpuAccessUnenforced)
	}
}
