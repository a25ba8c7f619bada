package server

import (
	"context"

	"xce/agent/api"
	"xce/agent/supervisor"
)

// hostRoutes registers what controllers ask of this host.
func (s *Server) hostRoutes() {
	onHost(s, api.HostRead, func(ctx context.Context, request api.HostReadRequest) (api.Output, error) {
		return supervisor.Read(ctx, s.WorkerDir, request)
	})
	onHost(s, api.HostWrite, func(ctx context.Context, request api.HostWriteRequest) (api.Written, error) {
		return supervisor.Write(ctx, s.WorkerDir, request)
	})
	onHost(s, api.HostFile, func(_ context.Context, request api.FileRequest) ([]byte, error) {
		return supervisor.ReadFile(request)
	})
}
