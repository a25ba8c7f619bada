package server

import (
	"context"
	"encoding/binary"

	"xce/fsm/model"
	"xce/fsm/state"
)

// maxScattered bounds the elements that one control or modify names by ranges with a step. Each may become a range of its own in the state.
const maxScattered = 1_000_000

// control has a control obeyed, in as many entries as it takes.
func (c *call) control(ctx context.Context, command *state.Control) (state.Result, error) {
	if c.Leadership.View().Format() < model.Format2 {
		return c.change(ctx, command)
	}
	if ctx.Err() != nil {
		return state.Result{}, ctx.Err()
	}
	// Once the first part is proposed, the rest follow even if the caller has gone.
	ctx = c.Leadership.Context()
	var parts uint32
	return command.InParts(func(part *state.Control) (state.Result, error) {
		id := c.id
		binary.LittleEndian.PutUint32(id[:], binary.LittleEndian.Uint32(id[:])+parts)
		parts++
		c.changes = byte(min(parts, 2)) // a refusal of any but the first leaves the request half done
		return c.propose(ctx, &state.Once{ID: id, By: c.Caller, Command: part})
	})
}

// withoutRepeats names each whole job once. ParseIDs bounds the elements that other ids list.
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

func checkScattered(targets []model.Target) error {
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
	if count > maxScattered {
		return invalid("the ids list %d elements by ranges with a step, and the limit is %d; name whole arrays, or give them in parts", count, maxScattered)
	}
	return nil
}
