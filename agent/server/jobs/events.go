package jobs

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"xce/agent/api"
	"xce/agent/events"
	"xce/agent/server/rpc"
	"xce/fsm/model"
)

// eventBatchDelay lets entries accumulate, so that a client with Follow makes few calls however busy the log is.
const eventBatchDelay = 20 * time.Millisecond

// ListEvents answers with the first page that has events, or with an empty one
// once there is no more to read or to wait for.
func (s *Service) ListEvents(ctx context.Context, c *rpc.Call, request api.EventsRequest) (page api.EventsReply, err error) {
	view, err := c.Read(ctx)
	if err != nil {
		return page, err
	}
	for i, id := range request.IDs {
		if number, err := strconv.ParseUint(id, 10, 63); err == nil { // a plain number may be an array element's own job id
			request.IDs[i] = view.Resolve(model.Target{Job: model.JobID(number)}).String()
		}
	}
	query, err := events.NewQuery(request, c.Viewer())
	if err != nil {
		return page, err
	}
	longPoll, cancel := context.WithTimeout(ctx, api.MaxHold)
	defer cancel()
	for machine, firstFrom := s.Node.FSM(), ""; ; request.From = page.Cursor {
		changed := machine.Changed()
		if page, err = s.events.Read(machine.View(), request.From, query); err != nil {
			return page, err
		}
		firstFrom = cmp.Or(firstFrom, page.From)
		if page.From = firstFrom; len(page.Events) > 0 || longPoll.Err() != nil || !page.More && !request.Follow {
			return page, ctx.Err()
		}
		if !page.More {
			select {
			case <-changed:
				time.Sleep(eventBatchDelay)
			case <-longPoll.Done():
			}
		}
	}
}
