package server

import (
	"cmp"
	"context"
	"time"

	"xce/agent/api"
	"xce/agent/events"
)

// eventPace lets entries gather, so that one who follows makes few calls however busy the log is.
const eventPace = 20 * time.Millisecond

func (s *Server) eventRoutes() {
	stream := events.NewStream(s.Node) // only a leader reads it
	atLeader(s, api.EventList, func(ctx context.Context, c *call, request api.EventsRequest) (api.EventsReply, error) {
		return s.listEvents(ctx, c, stream, request)
	})
	s.referenceRoutes()
}

// listEvents answers with the first page that has events, or with an empty one
// once there is no more to read or to wait for.
func (s *Server) listEvents(ctx context.Context, c *call, stream *events.Stream, request api.EventsRequest) (page api.EventsReply, err error) {
	viewer := &c.Caller
	if c.Confined {
		viewer = nil
	}
	query, err := events.NewQuery(request, viewer)
	if err != nil {
		return page, err
	}
	if _, err := c.read(ctx); err != nil {
		return page, err
	}
	held, release := context.WithTimeout(ctx, api.MaxHold)
	defer release()
	for machine, began := s.Node.FSM(), ""; ; request.From = page.Cursor {
		changed := machine.Changed()
		if page, err = stream.Read(machine.View(), request.From, query); err != nil {
			return page, err
		}
		began = cmp.Or(began, page.From)
		if page.From = began; len(page.Events) > 0 || held.Err() != nil || !page.More && !request.Follow {
			return page, ctx.Err()
		}
		if !page.More {
			select {
			case <-changed:
				time.Sleep(eventPace)
			case <-held.Done():
			}
		}
	}
}
