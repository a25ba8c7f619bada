package jobs

import (
	"context"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/client"
)

// ReadStream is a host's side of ReadTask.
func (s *Service) ReadStream(ctx context.Context, request internode.HostReadRequest) (api.ReadReply, error) {
	return client.Read(ctx, s.WorkerDir, request)
}

// WriteStream is a host's side of WriteTask.
func (s *Service) WriteStream(ctx context.Context, request internode.HostWriteRequest) (api.WriteReply, error) {
	return client.Write(ctx, s.WorkerDir, request)
}

// ReadFile is a host's side of ReadLogs.
func ReadFile(ctx context.Context, request internode.FileRequest) ([]byte, error) {
	return client.ReadFile(ctx, request)
}

// GatherBarrier is a host's side of AwaitBarrier.
func (s *Service) GatherBarrier(ctx context.Context, request internode.HostBarrierRequest) (internode.BarrierReply, error) {
	return client.Gather(ctx, s.WorkerDir, request)
}
