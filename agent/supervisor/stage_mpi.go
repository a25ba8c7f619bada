package supervisor

import "context"

type (
	mpiHost struct{}
	mpiTask struct{ abort int32 }
)

func (t *task) prepareMPI(context.Context) error { return nil }

func (t *task) connectMPI() {}

func (t *task) removeMPI() {}
