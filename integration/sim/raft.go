package sim

import (
	"fmt"
	"slices"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// epoch is what a correct wall clock reads when a run begins.
const epoch = model.Time(1_800_000_000 * time.Second)

// raft is what Raft guarantees, and no more: one log, which only the latest
// term can add to.
type raft struct {
	w    *world
	log  []logged
	view *state.State // after the last entry

	terms   int
	leader  *office   // the one that can commit; nil between terms
	offices []*office // all that believe that they lead
	orphan  []byte    // an entry of the last leader's that the next will commit
	reload  bool      // the next leader has restarted, and starts from a snapshot
}

// logged is a committed entry, with what the leader made of it.
type logged struct {
	data []byte
	view *state.State
	plan *state.Schedule // of the pass over view, if there was one that decided anything
}

func newRaft(w *world) raft {
	view := state.New()
	return raft{w: w, view: view, log: []logged{{view: view}}}
}

// applied is what a committed entry did.
type applied struct {
	view    *state.State
	results []state.Result
	changes state.Changes
}

func (r *raft) commit(data []byte) applied {
	entry, err := fsm.DecodeEntry(data)
	r.w.must(err)
	before, view := r.view, r.view.Fork()
	results, changes := view.Apply(uint64(len(r.log)), entry.Time, entry.Commands)
	r.view, r.log = view, append(r.log, logged{data: data, view: view})
	r.w.truth.committed(before, entry, results, view)
	return applied{view, results, changes}
}

func (r *raft) elect() {
	if r.orphan != nil {
		r.commit(r.orphan)
	}
	if r.reload {
		r.view = r.replay()
	}
	r.terms++
	r.leader, r.orphan, r.reload = newOffice(r.w, fmt.Sprintf("term%d", r.terms), r.view), nil, false
	r.offices = append(r.offices, r.leader)
}

// depose takes the quorum from the leader, which does not know it yet, and
// elects another after a while.
func (r *raft) depose(vacancy time.Duration) {
	fallen := r.leader
	r.leader = nil
	r.w.logf(fallen.name, "can no longer commit")
	if data := fallen.uncommitted; data != nil {
		switch r.w.rng.IntN(3) {
		case 0:
			r.w.inject("entry lost with its leader", fallen.name, 0)
		case 1:
			r.w.inject("entry committed unknown to its leader", fallen.name, 0)
			r.commit(data)
		default:
			r.w.inject("entry committed by the next leader", fallen.name, 0)
			r.orphan = data
		}
	}
	r.w.faultsEnd = max(r.w.faultsEnd, r.w.now+vacancy)
	r.w.after(vacancy, r.elect)
}

func (r *raft) dismiss(o *office) {
	r.offices = slices.DeleteFunc(r.offices, func(other *office) bool { return other == o })
}

// route returns a controller that claims to lead, or nil.
func (r *raft) route(over *wire) *office {
	if over.stranded != nil && !over.stranded.dead {
		return over.stranded
	}
	if len(r.offices) == 0 {
		return nil
	}
	return pick(r.w, r.offices...)
}
