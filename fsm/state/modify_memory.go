package state

import (
	"slices"

	"xce/fsm/model"
)

// withMemory returns the modification with the job's memory worked out again, if it was asked for by the slot
// or by the host. Request already has its new tasks and hosts, and spec.Request is still the old one.
func (c *Modify) withMemory(spec *model.Spec, request *model.Request) *Modify {
	old := spec.Request
	each, given := c.Change.PerTask.Lookup(model.Mem)
	slots, resized := c.Change.PerTask.Lookup(model.Slots)
	if !resized {
		slots = old.PerTask.Get(model.Slots)
	}
	switch {
	case given:
		spec.MemBasis = c.Change.MemBasis
	case spec.MemBasis == model.MemForSlot && resized:
		each = old.PerTask.Get(model.Mem) / old.PerTask.Get(model.Slots)
	case spec.MemBasis == model.MemForHost && (request.Tasks != old.Tasks || request.Hosts != old.Hosts):
		each = old.PerTask.Get(model.Mem) + old.PerHost.Get(model.Mem)
	}
	if each == 0 || spec.MemBasis == "" {
		if given {
			spec.MemBasis = "" // a queue's default may take its place
		}
		return c
	}
	perTask, perHost := each, int64(0)
	if spec.MemBasis == model.MemForSlot {
		perTask = memTimes(each, slots)
	} else if request.Tasks > max(request.Hosts, 1) {
		perTask, perHost = 0, each
	}
	// Of two amounts with one name in a change, the later counts.
	sized := *c
	sized.Change.PerTask = append(slices.Clip(c.Change.PerTask), model.Amount{Name: model.Mem, N: perTask})
	sized.Change.PerHost = append(slices.Clip(c.Change.PerHost), model.Amount{Name: model.Mem, N: perHost})
	return &sized
}
