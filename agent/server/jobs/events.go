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

// eventBatchDelay lets entries accumulate, so that a following client makes few calls however busy the log is.
const eventBatchDelay = 20 * time.Millisecond

// ListEvents answers with the first page that has events, or with an empty one
// once there is no more to read or to wait for.
func (s *Service) ListEvents(ctx context.Context, c *rpc.Call, request api.EventsRequest) (page api.EventsReply, err error) {
	view, err := c.Read(ctx)
	if err != nil {
		return page, err
	}
	for i, id := range request.IDs {
		if number, err := strconv.ParseUint(id, 10, 63); err == nil { // it may be the job id that an array's element has reserved
			request.IDs[i] = view.Resolve(model.Target{Job: model.JobID(number)}).String()
		}
	}
	query, err := events.NewQuery(request, c.Viewer())
	if err != nil {
		return page, err
	}
	held, release := context.WithTimeout(ctx, api.MaxHold)
	defer release()
	for machine, began := s.Node.FSM(), ""; ; request.From = page.Cursor {
		changed := machine.Changed()
		if page, err = s.events.Read(machine.View(), request.From, query); err != nil {
			return page, err
		}
		began = cmp.Or(began, page.From)
		if page.From = began; len(page.Events) > 0 || held.Err() != nil || !page.More && !request.Follow {
			return page, ctx.Err()
		}
		if !page.More {
			select {
			case <-changed:
				time.Sleep(eventBatchDelay)
			case <-held.Done():
			}
		}
	}
}
