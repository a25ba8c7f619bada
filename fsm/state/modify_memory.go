package state

import (
	"slices"

	"xce/fsm/model"
)

// withRecomputedMem returns the modification with the job's memory recomputed, if the memory was requested per slot or per host. Request
// already has its new tasks and hosts, and spec.Request is still the old request.
func (c *Modify) withRecomputedMem(spec *model.Spec, request *model.Request) *Modify {
	old := spec.Request
	memPerUnit, given := c.Change.PerTask.Lookup(model.Mem)
	slots, resized := c.Change.PerTask.Lookup(model.Slots)
	if !resized {
		slots = old.PerTask.Get(model.Slots)
	}
	switch {
	case given:
		spec.MemBasis = c.Change.MemBasis
	case spec.MemBasis == model.MemForSlot && resized:
		memPerUnit = old.PerTask.Get(model.Mem) / old.PerTask.Get(model.Slots)
	case spec.MemBasis == model.MemForHost && (request.Tasks != old.Tasks || request.Hosts != old.Hosts):
		memPerUnit = old.PerTask.Get(model.Mem) + old.PerHost.Get(model.Mem)
	}
	if memPerUnit == 0 || spec.MemBasis == "" {
		if given {
			spec.MemBasis = "" // a queue's default may take its place
		}
		return c
	}
	perTask, perHost := memPerUnit, int64(0)
	if spec.MemBasis == model.MemForSlot {
		perTask = saturatingMul(memPerUnit, slots)
	} else if request.Tasks > max(request.Hosts, 1) {
		perTask, perHost = 0, memPerUnit
	}
	// Appending is enough: if a change has two amounts for one resource, the later one wins.
	recomputed := *c
	recomputed.Change.PerTask = append(slices.Clip(c.Change.PerTask), model.Amount{Name: model.Mem, N: perTask})
	recomputed.Change.PerHost = append(slices.Clip(c.Change.PerHost), model.Amount{Name: model.Mem, N: perHost})
	return &recomputed
}
