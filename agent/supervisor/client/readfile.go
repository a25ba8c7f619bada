package client

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// readTimeout is shorter than a controller's timeout for this host, so that the user sees the real cause.
const readTimeout = 2 * time.Second

var readerPool = sync.OnceValue(func() *spawn.Pool { return spawn.NewPool(nil, spawn.MinStallLimit) })

// ReadFile returns up to api.MaxChunk of a regular file, read with a user's rights.
func ReadFile(ctx context.Context, request internode.FileRequest) ([]byte, error) {
	if self := os.Geteuid(); self != 0 && request.UID != 0 && self != int(request.UID) {
		return nil, model.Errorf(model.Forbidden, "this host's agent runs as uid %d, and cannot read the files of uid %d", self, request.UID)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	errHangs := model.Errorf(model.Conflict, "cannot read %q: its file system does not answer", request.Path)
	deadline, user := time.Now().Add(readTimeout), protocol.User{UID: request.UID, GID: request.GID, Groups: request.Groups}
	data, err := readerPool().Read(ctx, user, request.Path, request.Offset, api.MaxChunk, func(string) {
		time.AfterFunc(time.Until(deadline), func() { cancel(errHangs) })
	})
	kind := model.Invalid
	switch {
	case err == nil:
		return data, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		kind = model.NotFound
	case errors.Is(err, fs.ErrPermission), errors.Is(err, unix.ELOOP):
		kind = model.Forbidden
	}
	return nil, model.Errorf(kind, "%v", err)
}
