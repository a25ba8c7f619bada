package supervisor

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/isolate"
	"xce/agent/supervisor/procfs"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/reap"
	"xce/agent/supervisor/scratch"
	"xce/agent/supervisor/spawn"
	"xce/fsm/model"
)

// stage is one thing that a task needs before it starts.
type stage struct {
	// prepare adds to the task's launch. It returns soon after ctx ends, and an error that
	// is no *spawn.Failure is the host's fault.
	prepare func(t *task, ctx context.Context) error
	// remove follows prepare, even one that failed, once the task has no process. It may be nil.
	remove func(t *task)
}

// stages are prepared in this order, and removed in the opposite one. A spawner does the rest.
func stages() []stage {
	return []stage{
		{(*task).writeScript, (*task).removeScript},
		{(*task).makeTmpDir, (*task).releaseTmpDir},
		{(*task).chooseUlimits, nil},
		{(*task).isolate, nil}, // it is released first, since that tells whether a process is left
		{(*task).openStdio, (*task).closeStdio},
		{(*task).prepareMPI, (*task).removeMPI},
		{(*task).prepareContainer, (*task).removeContainer},
	}
}

// task carries out the effects on one task's processes, in order.
type task struct {
	s       *supervisor
	id      model.TaskID
	purpose core.Purpose
	cancel  context.CancelFunc

	// Until it has started:
	process *protocol.Process
	launch  *spawn.Launch

	prepared  int // stages
	script    *scratch.Folder
	tmpDir    *scratch.Folder
	stream    *attachment // if it is attached
	files     *stdio
	mpi       mpiTask
	container containerTask
	notices   *notices // nil unless it is Slurm's
	note      string   // a remark from a stage, for the task's status
	processes *isolate.Task
	first     *reap.Child

	// Under the supervisor's lock:
	exit  reap.Exit
	queue []func(*task) // the first is being done
}

// newTask begins a launch. The caller holds the lock.
func (s *supervisor) newTask(launch core.Launch) *task {
	ctx, cancel := context.WithCancel(context.Background())
	t := &task{s: s, id: launch.ID, purpose: launch.Purpose, cancel: cancel, process: launch.Process, stream: s.streams[launch.ID]}
	go t.start(ctx)
	return t
}

func (t *task) start(ctx context.Context) {
	defer t.cancel()
	p := t.process
	t.launch = &spawn.Launch{Args: p.Args, Env: slices.Clone(p.Env), Dir: p.Dir, Umask: p.Umask}
	t.notices = noticesOf(p)
	var user *protocol.User
	var err error
	if t.purpose == core.ForJob {
		user, err = &p.User, checkUser(p.User)
	}
	for _, stage := range stages() {
		if err == nil {
			t.prepared++
			err = stage.prepare(t, ctx)
		}
	}
	if err == nil {
		t.first, err = t.s.spawners.Launch(ctx, user, t.launch, t.stuck)
	}
	t.process, t.launch = nil, nil
	t.files.closeGiven()
	if err == nil {
		err = t.awaitContainer(ctx)
	}
	if err != nil {
		t.finish(t.launchFailure(err))
		return
	}
	t.processes.Started(t.first)
	t.connectStdio()
	t.connectMPI()
	t.s.step(core.Started{ID: t.id})
	t.first.OnExit(func(exit reap.Exit) {
		t.s.mu.Lock()
		defer t.s.mu.Unlock()
		t.exit = exit
		t.s.stepLocked(core.Exited{ID: t.id, Code: exit.Code})
	})
}

func (t *task) stuck(on string) { t.s.step(core.Stuck{ID: t.id, On: on}) }

// launchFailure says why a task has not started, and removes its stages.
func (t *task) launchFailure(err error) core.Event {
	var usage isolate.Usage
	if t.processes != nil {
		usage = t.processes.Abandon(errors.Is(err, unix.ENOMEM))
	}
	t.removeStages()
	status := core.Ended(t.id, model.Unlaunched, model.CodeCannotRun, err.Error())
	failure, _ := errors.AsType[*spawn.Failure](err)
	switch {
	case errors.Is(err, context.Canceled):
		return core.Cancelled{ID: t.id}
	case usage.OverMemory != "":
		status = core.Ended(t.id, model.OverMemory, 128+int32(unix.SIGKILL), usage.OverMemory)
	case failure == nil || failure.Host:
		status.Outcome, status.Code = model.HostFault, model.NoCode
	case errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR):
		status.Code = model.CodeNotFound
	}
	if status.Outcome == model.Unlaunched {
		if status.Unlaunched = model.FailedSetup; failure.Command {
			status.Unlaunched = model.FailedCommand
		}
	}
	return core.LaunchFailed{Status: status}
}

func (t *task) removeStages() {
	for _, stage := range slices.Backward(stages()[:t.prepared]) {
		if stage.remove != nil {
			stage.remove(t)
		}
	}
}

// finish gives the core a task's last event.
func (t *task) finish(event core.Event) {
	t.s.mu.Lock()
	defer t.s.mu.Unlock()
	delete(t.s.tasks, t.id)
	t.s.stepLocked(event)
}

// enqueue has something done to a task that has started. The caller holds the lock.
func (t *task) enqueue(do func(*task)) {
	if t.queue = append(t.queue, do); len(t.queue) == 1 {
		go t.work(do)
	}
}

func (t *task) work(do func(*task)) {
	for do != nil {
		t.s.cgroupSlots <- struct{}{}
		do(t)
		<-t.s.cgroupSlots

		t.s.mu.Lock()
		if t.queue, do = t.queue[1:], nil; len(t.queue) > 0 {
			do = t.queue[0]
		}
		t.s.mu.Unlock()
	}
}

func (t *task) signal(signal int32) {
	switch plain, alone := unix.Signal(signal&^model.Alone), signal&model.Alone != 0; {
	case t.container.pid != 0:
		t.signalContainer(plain, alone)
	case alone:
		t.first.Signal(plain)
	default:
		t.processes.Signal(plain)
	}
}

func (t *task) terminate() {
	t.signal(int32(unix.SIGTERM))
	t.signal(int32(unix.SIGCONT))
}

func (t *task) readHandlers() {
	t.s.step(core.Handlers{ID: t.id, Caught: procfs.Caught(cmp.Or(t.container.pid, t.first.PID))})
}

func (t *task) collect() {
	usage, released := t.processes.Release(t.exit)
	if !released {
		t.s.step(core.Lingers{ID: t.id})
		return
	}
	go func() { // this may wait, and so must not hold one of cgroupSlots
		t.finishNotices(usage)
		t.removeStages()
		t.finish(core.Gone{ID: t.id, WaitStatus: t.exit.WaitStatus, Used: usage.Consumption, OwnPeak: usage.OwnPeak, OverMemory: usage.OverMemory, Detail: t.note, Abort: t.mpi.abort})
	}()
}
