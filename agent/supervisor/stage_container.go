package supervisor

import (
	"context"

	"golang.org/x/sys/unix"
)

type (
	images        struct{}
	containerTask struct{ pid int }
)

func (t *task) prepareContainer(context.Context) error { return nil }

func (t *task) awaitContainer(context.Context) error { return nil }

func (t *task) signalContainer(unix.Signal, bool) {}

func (t *task) removeContainer() {}

func (*images) close() {}
