package client

import (
	"context"
	"errors"
	"io/fs"
	"syscall"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/socket"
)

// What Ping finds.
var (
	ErrNotRunning = errors.New("its supervisor is not running")
	ErrSilent     = errors.New("its supervisor does not answer")
)

// Ping asks the supervisor in dir for a task that cannot exist, which every version answers.
func Ping(ctx context.Context, dir string) error {
	switch _, err := exchange(ctx, dir, socket.Request{Read: &internode.HostReadRequest{}}, api.MaxHold); {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return ErrNotRunning
	}
	return ErrSilent
}
