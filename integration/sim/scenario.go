package sim

import (
	"strconv"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

const gibibyte = 1 << 30

var fastDisk = model.Label{Key: "disk", Value: "fast"}

// simulate runs the scenario that a seed chooses.
func simulate(seed uint64, opts options) (tally, error) {
	w := newSimulation(seed, opts)
	return w.tally, w.runScript(func() {
		w.rates.odds = map[string]int{}
		offers := make([]model.Offer, w.between(2, 4))
		for i := range offers {
			offers[i] = w.newOffer(i)
		}
		w.boot(w.newPolicy(), offers...)
		w.runWithFaults()
		w.finish()
	})
}

// boot brings a cluster up, with no faults.
func (w *world) boot(policy *model.Policy, offers ...model.Offer) {
	w.rates.faultsOff = true
	w.raft.elect()
	w.ask(admin, &state.SetPolicy{Policy: policy}, nil)
	if w.sometimes("old controller") {
		w.enrollController(model.Format1)
		w.after(5*time.Second+w.upTo(5*time.Second), func() { w.enrollController(model.NewestFormat) })
	} else {
		w.enrollController(model.NewestFormat)
	}
	for _, offer := range offers {
		w.addHost(offer)
	}
	w.await("the cluster comes up", 5*time.Second, func() bool { return w.unanswered == 0 && w.allOK() })
	w.rates.faultsOff = false
}

func (w *world) enrollController(format uint8) {
	w.ask(admin, &state.Enroll{Node: model.Node{Name: "c1", Role: model.RoleController, Format: format}}, nil)
}

// runWithFaults runs users' jobs and operations while faults are injected.
func (w *world) runWithFaults() {
	rate := func() int { return pick(w, 0, 60, 150, 230) }
	w.rates.drop, w.rates.repeat, w.rates.delay = rate(), rate(), rate()
	span := 10*time.Second + w.upTo(40*time.Second)
	submitSpan := pick(w, span/20, span/2, span)
	for range w.between(4, 12) {
		w.after(w.upTo(submitSpan), w.submit)
	}
	w.scheduleAtRandom(w.between(2, 20), span, operations)
	w.scheduleAtRandom(w.between(2, 24), span, faults)
	w.runFor(span)
}

// newOffer describes a host. Each has room for two of any task that newShape asks for.
func (w *world) newOffer(nth int) model.Offer {
	gpus := model.Devices{Resource: model.GPU}
	for i := range w.between(2, 3) {
		gpus.IDs = append(gpus.IDs, strconv.Itoa(i))
	}
	offer := model.Offer{Devices: []model.Devices{gpus}, Capacity: model.AmountsOf(map[string]int64{
		model.Slots: pick[int64](w, 2, 2, 3, 4), model.Mem: pick[int64](w, 4, 8) * gibibyte, model.GPU: int64(len(gpus.IDs)),
	})}
	if nth%2 == 0 {
		offer.Labels = []model.Label{fastDisk}
	}
	return offer
}
