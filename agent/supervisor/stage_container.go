package supervisor

import "context"

type (
	images        struct{}
	containerTask struct{}
)

func (t *task) prepareContainer(context.Context) error { return nil }

func (t *task) removeContainer() {}
