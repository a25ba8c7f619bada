package server

import (
	"context"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor"
	"xce/agent/wire"
	"xce/fsm/model"
)

// These answer a controller about this host.

func (s *Server) answerProbe(_ context.Context, probe internode.Probe) (internode.Pulse, error) {
	return s.Probed(probe)
}

func (s *Server) readStream(ctx context.Context, request internode.HostReadRequest) (api.ReadReply, error) {
	return supervisor.Read(ctx, s.WorkerDir, request)
}

func (s *Server) writeStream(ctx context.Context, request internode.HostWriteRequest) (api.WriteReply, error) {
	return supervisor.Write(ctx, s.WorkerDir, request)
}

func readFile(ctx context.Context, request internode.FileRequest) ([]byte, error) {
	return supervisor.ReadFile(ctx, request)
}

func (s *Server) answerHere(ctx context.Context, route route, message wire.Message) wire.Answer {
	reply, err := route.handle(ctx, nil, message)
	if err != nil && ctx.Err() != nil {
		err = model.Errorf(model.Unavailable, "the call to %s was cut short", s.Identity.Name)
	}
	return respond(message, reply, err)
}
