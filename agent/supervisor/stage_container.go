package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/binfmt"
	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/container"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/reap"
	"xce/agent/supervisor/scratch"
	"xce/agent/supervisor/spawn"
)

// containerTask is the state of a task that runs in a container.
type containerTask struct {
	link *container.Link

	// Once the command has started:
	pid     int   // the command's first process
	runtime []int // the container runtime's own processes
}

func (t *task) prepareContainer(ctx context.Context) (err error) {
	c := t.process.Container
	if c == nil {
		return nil
	}
	plan := container.Plan{Container: *c, Runtime: t.s.settings.Load().ContainerRuntime, Job: t.id.Run.Ref.Job, Folders: t.folders}
	if plan.Runtime == "" {
		return &spawn.Failure{Detail: "this host has no container runtime; install Apptainer, or give its agent --container-runtime"}
	}
	if t.process.Script != "" {
		plan.Program = binfmt.Interpreter(t.process.Script)[0]
	} else if len(t.process.Args) > 0 {
		plan.Program = t.process.Args[0]
	}
	if err := t.reachContainerPaths(ctx); err != nil {
		return err
	}
	user := t.user()
	if plan.StepDir, err = t.useFolder(ctx, scratch.ImageKey{Run: t.id.Run, Step: t.id.Step}); err != nil {
		return err
	}
	if container.IsRemote(c.Image) {
		if plan.ImageDir, err = t.useFolder(ctx, scratch.ImageKey{UID: user.UID, Image: c.Image}); err != nil {
			return err
		}
	}
	if c.Name != "" {
		if plan.RunDir, err = t.useTmpDir(ctx); err != nil {
			return err
		}
	}
	if t.container.link, err = container.Wrap(t.launch, plan); t.container.link != nil {
		t.onRemove(func() { t.container.link.Close() })
	}
	return err
}

// reachContainerPaths waits until the image and the mounts answer, whatever they answer.
// On a dead file server only a spawner then hangs, and not a process of the job, which might be unkillable.
func (t *task) reachContainerPaths(ctx context.Context) error {
	c := t.process.Container
	var paths []string
	if c.Image != "" && !container.IsRemote(c.Image) {
		paths = append(paths, c.Image)
	}
	for _, mount := range c.Mounts {
		paths = append(paths, mount.Source)
	}
	for _, path := range paths {
		if _, _ = t.s.spawners.Read(ctx, t.user(), path, 0, 1, t.reportStuck); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (t *task) useFolder(ctx context.Context, key scratch.ImageKey) (string, error) {
	f := t.s.scratch.UseImage(key, t.user())
	t.onRemove(func() { t.s.scratch.ReleaseImage(f) })
	return f.Await(ctx, "making a container's folder in "+f.Parent, t.reportStuck)
}

// awaitContainer is called once the runtime has started, and returns once the command in the container has started too.
// If it returns an error, the task has no process left.
func (t *task) awaitContainer(ctx context.Context) error {
	link := t.container.link
	if link == nil {
		return nil
	}
	defer link.Close()
	link.Launched()
	t.processes.Started(t.first)
	exited := make(chan reap.Exit, 1)
	t.first.OnExit(func(exit reap.Exit) { exited <- exit; link.HangUp() })
	defer context.AfterFunc(ctx, link.HangUp)()

	err := t.followContainer(ctx)
	if err == nil {
		return nil
	}
	t.container.pid = 0
	if errors.Is(err, errRuntimeEnded) { // let the runtime finish its error message
		select {
		case exit := <-exited:
			exited <- exit
		case <-time.After(core.StuckAfter):
		}
	}
	for began := time.Now(); len(exited) == 0 || len(t.processes.Members()) > 0; time.Sleep(clock.Backoff(began)) {
		t.processes.Kill()
	}
	if errors.Is(err, errRuntimeEnded) {
		why := cmp.Or(link.RuntimeError(), "it gave no reason")
		return &spawn.Failure{Detail: fmt.Sprintf("the container ended with status %d before its command started: %s", (<-exited).Code, why)}
	}
	return err
}

var errRuntimeEnded = errors.New("the runtime has ended")

func (t *task) followContainer(ctx context.Context) error {
	c := &t.container
	stuckTimer := time.AfterFunc(core.StuckAfter, func() { t.reportStuck("starting its container") })
	defer func() { stuckTimer.Stop() }()
	for due := time.Now().Add(core.StuckAfter); ; {
		report, pid, err := c.link.Next()
		switch {
		case err != nil && c.pid != 0: // the command has started, so a cancelled launch now needs a kill
			return nil
		case ctx.Err() != nil && c.pid == 0:
			return ctx.Err()
		case err != nil:
			return errRuntimeEnded
		case report.Failure != "":
			return &spawn.Failure{Detail: report.Failure, Errno: report.Errno, Command: report.Command}
		case report.Ready && c.pid == 0:
			c.pid, c.runtime = pid, slices.DeleteFunc(t.processes.Members(), func(member int) bool { return member == pid })
			c.link.Proceed()
		default:
			// An image's entry point could send any number of progress reports, so they are passed on at a bounded rate.
			if stuckTimer.Stop(); time.Now().After(due) {
				due = time.Now().Add(core.StuckAfter)
			}
			stuckTimer = time.AfterFunc(time.Until(due), func() { t.s.step(core.Stuck{ID: t.id, On: report.Doing, PreparesImage: report.PreparesImage}) })
		}
	}
}

// signalContainer spares the runtime, which would pass a signal on a second time,
// and its FUSE helpers, whose death would take the image from under the command.
func (t *task) signalContainer(signal unix.Signal, alone bool) {
	if c := &t.container; !alone {
		t.processes.SignalExcept(signal, c.pid, c.runtime)
	} else if slices.Contains(t.processes.Members(), c.pid) {
		_ = unix.Kill(c.pid, signal) // the process may have exited since
	}
}
