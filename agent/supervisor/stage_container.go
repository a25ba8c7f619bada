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
	pid         int   // the command's first process
	runtimePIDs []int // the container runtime's own processes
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
	if err := t.probeContainerPaths(ctx); err != nil {
		return err
	}
	user := t.user()
	if plan.StepDir, err = t.useImageFolder(ctx, scratch.ImageKey{Run: t.id.Run, Step: t.id.Step}); err != nil {
		return err
	}
	if container.IsRemote(c.Image) {
		if plan.ImageDir, err = t.useImageFolder(ctx, scratch.ImageKey{UID: user.UID, Image: c.Image}); err != nil {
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

// probeContainerPaths has a spawner read the image and each mount's source, and ignores any error from the read.
// If a file server is dead, the spawner hangs here, rather than a process of the job, which might then be unkillable.
func (t *task) probeContainerPaths(ctx context.Context) error {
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

func (t *task) useImageFolder(ctx context.Context, key scratch.ImageKey) (string, error) {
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

	err := t.readContainerReports(ctx)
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

func (t *task) readContainerReports(ctx context.Context) error {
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
			c.pid, c.runtimePIDs = pid, slices.DeleteFunc(t.processes.Members(), func(member int) bool { return member == pid })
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

// signalContainer signals the command, but not the runtime, which would forward the signal and so deliver it twice,
// nor the runtime's FUSE helpers, which serve the image that the command runs from.
func (t *task) signalContainer(signal unix.Signal, firstOnly bool) {
	if c := &t.container; !firstOnly {
		t.processes.SignalExcept(signal, c.pid, c.runtimePIDs)
	} else if slices.Contains(t.processes.Members(), c.pid) {
		_ = unix.Kill(c.pid, signal) // the process may have exited since
	}
}
