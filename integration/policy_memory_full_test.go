//go:build full

package integration

import (
	"testing"

	"xce/fsm/model"
)

func TestPolicyEndsAJobThatNamesNoMemoryAndOutgrowsItsCap(t *testing.T) {
	f := newFarm(t, 1, "--slots", "2", "--mem", "1G")
	for _, policy := range []string{
		"limits:\nqueues: [{name: normal, max_mem: 64M}]",
		"limits:\nqueues: [{name: normal, default_mem_per_slot: 64M}]",
		"queues:\nlimits: [{name: m, per: [user], max: {mem: 64M}}]",
	} {
		f.Apply(policy)
		f.wantEnd(f.sh(holds("16M")), "")
		f.wantEnd(f.sh(holds("256M")), model.OutOfMemory)
	}
}
