package client

import (
	"context"
	"errors"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/socket"
)

// The errors of Ping.
var (
	ErrNotRunning = errors.New("its supervisor is not running")
	ErrNoAnswer   = errors.New("its supervisor does not answer")
)

// Ping checks that the supervisor in dir responds. It sends a Read for a nonexistent task, since every version answers that.
func Ping(ctx context.Context, dir string) error {
	switch _, err := exchange(ctx, dir, socket.Request{Read: &internode.HostReadRequest{}}, api.MaxHold); {
	case err == nil:
		return nil
	case notRunning(err):
		return ErrNotRunning
	}
	return ErrNoAnswer
}
