package jobs

import (
	"xce/agent/server/validate"
	"xce/fsm/model"
)

// maxStepped bounds the elements that one control or modify names by ranges with a step. Each may become a range of its own in the state.
const maxStepped = 1_000_000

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

func checkStepped(targets []model.Target) error {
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
	if count > maxStepped {
		return validate.Errorf("the ids list %d elements by ranges with a step, and the limit is %d; name whole arrays, or give them in parts", count, maxStepped)
	}
	return nil
}
