package isolate

import (
	"testing"

	"xce/agent/supervisor/reap"
	"xce/fsm/model"
)

func TestAPeakHasSpikesAndNoMappedFiles(t *testing.T) {
	for name, c := range map[string]struct{ sampled, mapped, largest, want int64 }{
		"a spike between samples": {sampled: 8, mapped: 4, largest: 204, want: 200},
		"a mapped file":           {sampled: 8, mapped: 300, largest: 310, want: 8},
		"one seen only in part":   {sampled: 8, mapped: 200, largest: 310, want: 8},
	} {
		task := &Task{run: &run{tasksAdded: 1}, measured: measured{used: model.Consumption{PeakMem: c.sampled}, mapped: c.mapped}}
		exit := reap.Exit{Used: model.Consumption{PeakMem: c.largest}, PeakFloor: 20}
		if own, _ := task.peaks(exit, 320, false); own != c.want {
			t.Errorf("%s: the peak is %d, and should be %d", name, own, c.want)
		}
	}
}
