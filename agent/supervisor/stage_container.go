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
	link    *container.Link
	folders []*scratch.ImageFolder

	// Once the command has started:
	pid     int   // its first process
	runtime []int // the processes that serve it
}

func (t *task) prepareContainer(ctx context.Context) (err error) {
	c := t.process.Container
	if c == nil {
		return nil
	}
	plan := container.Plan{Container: *c, Runtime: t.s.settings.Load().ContainerRuntime, Job: t.id.Run.Ref.Job}
	if plan.Runtime == "" {
		return &spawn.Failure{Detail: "this host has no container runtime; install Apptainer, or give its agent --container-runtime"}
	}
	if t.script != nil {
		plan.Program, plan.Folders = binfmt.Interpreter(t.process.Script)[0], []string{t.script.Path()}
	} else if len(t.process.Args) > 0 {
		plan.Program = t.process.Args[0]
	}
	if t.mpi.hostfile != nil {
		plan.Folders = append(plan.Folders, t.mpi.hostfile.Path())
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
	t.container.link, err = container.Wrap(t.launch, plan)
	return err
}

// reachContainerPaths waits until the image and the mounts answer, whatever they answer.
// To wait on a dead file server then takes no process of the job's, which might not be killable.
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
		if _, _ = t.s.spawners.Read(ctx, t.user(), path, 0, 1, t.stuck); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

func (t *task) useFolder(ctx context.Context, key scratch.ImageKey) (string, error) {
	f := t.s.scratch.UseImage(key, t.user())
	t.container.folders = append(t.container.folders, f)
	return f.Await(ctx, "making a container's folder in "+f.Parent, t.stuck)
}

// awaitContainer follows the start of the first process, and returns once the command has started too.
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
	if errors.Is(err, errRuntimeEnded) { // let it finish saying why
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
	tell := time.AfterFunc(core.StuckAfter, func() { t.stuck("starting its container") })
	defer func() { tell.Stop() }()
	for due := time.Now().Add(core.StuckAfter); ; {
		report, pid, err := c.link.Next()
		switch {
		case err != nil && c.pid != 0: // if it is cancelled this late, it is killed as any that runs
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
			// An image's entry point could send any number, so they are told at a bounded rate.
			if tell.Stop(); time.Now().After(due) {
				due = time.Now().Add(core.StuckAfter)
			}
			tell = time.AfterFunc(time.Until(due), func() { t.s.step(core.Stuck{ID: t.id, On: report.Doing, PreparesImage: report.PreparesImage}) })
		}
	}
}

// signalContainer spares the runtime, which would pass a signal on a second time,
// and its FUSE helpers, whose death would take the image from under the command.
func (t *task) signalContainer(signal unix.Signal, alone bool) {
	if c := &t.container; !alone {
		t.processes.SignalBut(signal, c.pid, c.runtime)
	} else if slices.Contains(t.processes.Members(), c.pid) {
		_ = unix.Kill(c.pid, signal) // it may have gone since
	}
}

func (t *task) removeContainer() {
	c := &t.container
	if c.link != nil {
		c.link.Close()
	}
	for _, f := range c.folders {
		t.s.scratch.ReleaseImage(f)
	}
}
