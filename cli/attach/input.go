package attach

import (
	"context"
	"errors"
	"sync"
	"time"

	"xce/agent/api"
	"xce/agent/wire"
	"xce/fsm/model"
)

// maxInFlight bounds the input that is on its way to all ranks together.
const maxInFlight = 8 << 20

var errInputNeedsUpgrade = errors.New("the leading controller or a task's host has yet to be upgraded, and gives input only to task 0")

// sendInput copies standard input to the ranks that take it, until all of them have closed it.
func (s *Session) sendInput(ctx context.Context, step api.StepID, ranks int, fail func(error)) {
	var withInput, withoutInput []uint32
	for rank := range uint32(ranks) {
		switch {
		case s.TakesInput == nil && rank == 0, s.TakesInput != nil && s.TakesInput(rank):
			withInput = append(withInput, rank)
		case s.TakesInput != nil:
			withoutInput = append(withoutInput, rank)
		}
	}
	startOffset := s.input.begin(s.Stdin, withInput, func(rank uint32) {
		s.note("task %d takes no input, and no more can be kept for it, so the other tasks wait for theirs", rank)
	})
	var writers sync.WaitGroup
	defer writers.Wait()
	for _, rank := range withoutInput {
		writers.Go(func() { // this only sends EOF; if that fails, so do the writes to the other ranks
			_ = s.writeInput(ctx, api.WriteRequest{StepID: step, Rank: rank}, func(int64) ([]byte, bool, error) { return nil, true, nil }, func(int64) {})
		})
	}
	warnOfUpgrade := sync.OnceFunc(func() { s.note("warning: %v", errInputNeedsUpgrade) })
	for i, rank := range withInput {
		maxBytes := int64(readSize) // the first rank is often the only one that reads
		if i > 0 {
			maxBytes = min(max(maxInFlight/int64(len(withInput)), 4<<10), readSize)
		}
		writers.Go(func() {
			defer s.input.removeRank(rank)
			onAccepted := func(offset int64) { s.input.advance(rank, startOffset+offset) }
			err := s.writeInput(ctx, api.WriteRequest{StepID: step, Rank: rank}, func(offset int64) ([]byte, bool, error) { return s.input.readAt(ctx, startOffset+offset, maxBytes) }, onAccepted)
			switch {
			case wire.IsTooNew(err) && withInput[0] == 0:
				warnOfUpgrade()
			case wire.IsTooNew(err):
				fail(errInputNeedsUpgrade)
			case err != nil:
				fail(err)
			}
		})
	}
}

// writeInput writes input to one task until the task has closed its input or is gone.
func (s *Session) writeInput(ctx context.Context, request api.WriteRequest, readAt func(offset int64) ([]byte, bool, error), onAccepted func(offset int64)) (err error) {
	for {
		if request.Data, request.EOF, err = readAt(request.Offset); err != nil {
			return err
		}
		written, err := callWithRetry(ctx, s, api.TaskWrite, request)
		if ctx.Err() != nil || model.KindOf(err) == model.NotFound {
			return nil
		}
		if err != nil {
			return err
		}
		request.Offset += min(max(0, written.Offset-request.Offset), int64(len(request.Data)))
		if onAccepted(request.Offset); written.Closed {
			return nil
		}
		if request.EOF {
			time.Sleep(retryPause) // the task had no room for the end of input yet
		}
	}
}
