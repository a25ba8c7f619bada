package sim

import (
	"bytes"
	"reflect"
	"slices"

	"xce/fsm"
	"xce/fsm/state"
	"xce/sched"
)

// longestReplay is how many entries may follow a snapshot.
const longestReplay = 32

// replay restarts a controller: it restores a snapshot of some earlier state
// and applies the rest of the log. The replica must make the leader's decisions
// and come to the leader's records.
func (r *raft) replay() *state.State {
	sim := r.sim
	sim.stats.seen["snapshots restored"]++
	from := max(len(r.log)-1-sim.rng.IntN(longestReplay+1), 0)
	sim.logf("log", "a controller restarts from a snapshot at %d", from)
	var snapshot bytes.Buffer
	sim.must(fsm.WriteSnapshot(&snapshot, r.log[from].view))
	replica, err := fsm.ReadSnapshot(&snapshot)
	if err != nil {
		sim.fail(replayMatches, "the snapshot at index %d: %v", from, err)
	}
	for index := from; index < len(r.log); index++ {
		if index > from {
			entry, err := fsm.DecodeEntry(r.log[index].data)
			sim.must(err)
			replica.Apply(uint64(index), entry.Time, entry.Commands)
		}
		if plan := r.log[index].plan; plan != nil {
			if again := sched.Pass(replica); !reflect.DeepEqual(plan, again) {
				sim.fail(replayMatches, "the leader decided %s, and a replica from index %d decides %s", compact{plan}, from, compact{again})
			}
		}
	}
	ours, theirs := append(slices.Collect(r.view.Records()), state.Record{}), append(slices.Collect(replica.Records()), state.Record{})
	for i := range ours { // the empty record ends both
		if !reflect.DeepEqual(ours[i], theirs[i]) {
			sim.fail(replayMatches, "the leader has %s, and a replica from index %d has %s", compact{ours[i]}, from, compact{theirs[i]})
		}
	}
	return replica
}
