package jobs

import (
	"xce/agent/server/validate"
	"xce/fsm/model"
)

// maxStridedElements bounds the elements that one request names by ranges like 1-99:2. Each may become its own range in the state.
const maxStridedElements = 1_000_000

// withoutRepeats drops repeats of a whole job. Repeats of elements stay, since ParseIDs bounds their number.
func withoutRepeats(targets []model.Target) (distinct []model.Target) {
	whole := map[model.JobID]bool{}
	for _, target := range targets {
		if target.Indexes != nil || !whole[target.Job] {
			distinct = append(distinct, target)
		}
		if target.Indexes == nil {
			whole[target.Job] = true
		}
	}
	return distinct
}

func checkStridedRanges(targets []model.Target) error {
	var count int32
	for _, target := range targets {
		if target.Indexes == nil {
			continue
		}
		for _, span := range target.Indexes.Spans {
			if span.Step > 1 {
				count += span.Count
			}
		}
	}
	if count > maxStridedElements {
		return validate.Errorf("the ids list %d elements by ranges with a step, and the limit is %d; name whole arrays, or give them in parts", count, maxStridedElements)
	}
	return nil
}
