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

var errInputTooNew = errors.New("the leading controller or a task's host has yet to be upgraded, and gives input only to task 0")

// sendInput feeds the ranks that take input, until none takes more.
func (s *Session) sendInput(ctx context.Context, step api.StepID, ranks int, fail func(error)) {
	var fed, unfed []uint32
	for rank := range uint32(ranks) {
		switch {
		case s.Feeds == nil && rank == 0, s.Feeds != nil && s.Feeds(rank):
			fed = append(fed, rank)
		case s.Feeds != nil:
			unfed = append(unfed, rank)
		}
	}
	base := s.input.begin(s.Stdin, fed, func(rank uint32) {
		s.note("task %d takes no input, and no more can be kept for it, so the other tasks wait for theirs", rank)
	})
	var writers sync.WaitGroup
	defer writers.Wait()
	for _, rank := range unfed {
		writers.Go(func() { // this only closes the input; if it fails, so do the writes to the fed ranks
			_ = s.feed(ctx, api.WriteRequest{StepID: step, Rank: rank}, func(int64) ([]byte, bool, error) { return nil, true, nil }, func(int64) {})
		})
	}
	tooNew := sync.OnceFunc(func() { s.note("warning: %v", errInputTooNew) })
	for i, rank := range fed {
		most := int64(readSize) // the first rank is often the only one that reads
		if i > 0 {
			most = min(max(maxInFlight/int64(len(fed)), 4<<10), readSize)
		}
		writers.Go(func() {
			defer s.input.leave(rank)
			taken := func(offset int64) { s.input.advance(rank, base+offset) }
			err := s.feed(ctx, api.WriteRequest{StepID: step, Rank: rank}, func(offset int64) ([]byte, bool, error) { return s.input.at(ctx, base+offset, most) }, taken)
			switch {
			case wire.IsTooNew(err) && fed[0] == 0:
				tooNew()
			case wire.IsTooNew(err):
				fail(errInputTooNew)
			case err != nil:
				fail(err)
			}
		})
	}
}

// feed writes to one task until it takes no more.
func (s *Session) feed(ctx context.Context, request api.WriteRequest, at func(offset int64) ([]byte, bool, error), taken func(offset int64)) (err error) {
	for {
		if request.Data, request.EOF, err = at(request.Offset); err != nil {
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
		if taken(request.Offset); written.Closed {
			return nil
		}
		if request.EOF {
			time.Sleep(retryPause) // the task had no room for the end of input yet
		}
	}
}
