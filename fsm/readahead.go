package fsm

import (
	"iter"
	"sync"

	"xce/fsm/state"
)

// readAhead decodes records in another goroutine while its caller builds the state from them. That goroutine has ended
// by the time the caller's loop does.
func readAhead(source iter.Seq2[state.Record, error]) iter.Seq2[state.Record, error] {
	const batchSize = 512
	type item struct {
		record state.Record
		err    error
	}
	return func(yield func(state.Record, error) bool) {
		batches, stopped := make(chan []item, 4), make(chan struct{})
		var reader sync.WaitGroup
		defer reader.Wait()
		defer close(stopped)
		reader.Go(func() {
			defer close(batches)
			batch := make([]item, 0, batchSize)
			send := func() bool {
				select {
				case batches <- batch:
					batch = make([]item, 0, batchSize)
					return true
				case <-stopped:
					return false
				}
			}
			for record, err := range source {
				if batch = append(batch, item{record, err}); len(batch) == batchSize && !send() {
					return
				}
			}
			send()
		})
		for batch := range batches {
			for _, next := range batch {
				if !yield(next.record, next.err) {
					return
				}
			}
		}
	}
}
