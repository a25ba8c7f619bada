package worker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sys/unix"

	"xce/agent/gpu"
	"xce/agent/supervisor/clock"
	"xce/fsm/model"
	"xce/node/leader"
)

const (
	// callTimeout bounds a call to a leader that neither answers nor hangs up.
	callTimeout = leader.CallTimeout
	// Pauses between failed calls stay short, because a lease may be running out.
	firstPause   = 10 * time.Millisecond
	longestPause = 400 * time.Millisecond
	// A failover is over before anything is logged about it.
	warnAfter = 5 * time.Second
	// replacePause is between tries to replace a supervisor that stays for the output that it holds.
	replacePause = 5 * time.Second
	// startDelay is how long a start goes unreported, so that a short task costs
	// one report. Whoever follows the task's output waits as long.
	startDelay = 250 * time.Millisecond
	// That many launches take about as long as a call.
	batchThreshold = 12
	maxBatchDelay  = 50 * time.Millisecond
)

// Config is what a worker needs.
type Config struct {
	Name             string
	Dir              string // the supervisor's
	Socket           string // the agent's, for its tasks to call
	Incarnation      uint64
	Offer            model.Offer
	Measured         []string // as in Identity
	ScratchDir       string   // empty for the default
	Confine          model.Confinement
	ContainerRuntime string // empty if there is none
	Hooks            Hooks
	Sync             func(context.Context, model.SyncRequest) (model.SyncReply, error) // one try at the leader
	Log              hclog.Logger
}

// Worker drives a Core with a real supervisor and a real leader.
type Worker struct {
	config Config
	core   *Core
	link   *link

	healthResults chan string // of the health check
	gpus          <-chan gpu.Inventory

	pause    time.Duration
	failing  time.Time // since when calls have failed; zero if the last did not
	warned   bool
	replaced time.Time // when an outdated supervisor was last let go
}

// Open connects to the host's supervisor, starting one if need be, and adopts its tasks.
func Open(config Config) (*Worker, error) {
	if idle := config.Hooks.idle(); idle != "" {
		config.Log.Warn(idle)
	}
	config.Offer.Hooked = config.Hooks.hasJobHooks()
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	self := Identity{config.Name, config.Incarnation, config.Offer, config.Socket, program, config.Hooks, config.scratchDir(),
		config.Confine, config.ContainerRuntime, config.Measured}
	w := &Worker{config: config, core: NewCore(self), healthResults: make(chan string)}
	return w, w.connect()
}

// scratchDir prefers /var/tmp, since /tmp is often memory, which would count against the job.
func (c *Config) scratchDir() string {
	if c.ScratchDir != "" {
		return c.ScratchDir
	}
	for _, dir := range [...]string{"/var/tmp", "/tmp"} {
		if unix.Access(dir, unix.W_OK) == nil {
			return dir
		}
	}
	return "/var/tmp" // which the supervisor makes, or says why it cannot
}

var errSupervisorGone = errors.New("the supervisor is gone")

// Run keeps the host in sync until ctx ends, and leaves its tasks running. It
// returns an error if this agent may no longer speak for the node.
func (w *Worker) Run(ctx context.Context) error {
	defer func() { w.link.close() }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w.watchGPUs(ctx)
	if w.config.Hooks.HealthCheck != "" {
		go w.watchHealth(ctx, w.core.self.hostVariables())
		w.awaitFirstHealthResult()
	}
	for ctx.Err() == nil {
		err := w.exchange(ctx)
		switch kind := model.KindOf(err); {
		case ctx.Err() != nil:
		case errors.Is(err, errSupervisorGone):
			w.config.Log.Warn("the supervisor is gone; starting another")
			w.link.close()
			w.reconnect(ctx)
		case kind == model.Removed || kind == model.Conflict:
			return err
		default:
			w.backOff(ctx, err)
			if w.link.conn.Outdated && w.core.Idle() && time.Since(w.replaced) > replacePause {
				w.replaceSupervisor(ctx)
			}
		}
	}
	return nil
}

type answer struct {
	reply model.SyncReply
	err   error
}

// exchange makes one call and applies the reply. A long poll is
// dropped as soon as this side has something to report.
func (w *Worker) exchange(ctx context.Context) error {
	w.batchUpdates()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	call, asked := w.core.Call(), clock.Boot()
	call.Load = hostLoad()
	answered := make(chan answer, 1)
	go func() {
		reply, err := w.config.Sync(ctx, *call)
		answered <- answer{reply, err}
	}()
	var startsDue <-chan time.Time
	for {
		select {
		case update, open := <-w.link.updates:
			if !open {
				return errSupervisorGone
			}
			if w.core.Observe(update); call.Hold && w.core.HasNews() {
				return nil
			}
			if call.Hold && startsDue == nil && slices.ContainsFunc(update.Tasks, isRunning) {
				startsDue = time.After(startDelay)
			}
		case healthError := <-w.healthResults:
			w.core.SetHealth(healthError)
			return nil // whatever the reply, it was made for a host in other health
		case inventory := <-w.gpus:
			if w.core.SetGPUs(inventory); call.Hold {
				return nil
			}
		case <-startsDue:
			w.core.MarkDirty()
			return nil
		case got := <-answered:
			if got.err != nil {
				return got.err
			}
			return w.apply(call, asked, &got.reply)
		}
	}
}

// batchUpdates puts a call off while the supervisor has plenty still to launch. No
// slot is idle for it, and more exits share one log entry.
func (w *Worker) batchUpdates() {
	var late <-chan time.Time
	for w.core.Launching() > batchThreshold {
		if late == nil {
			late = time.After(maxBatchDelay)
		}
		select {
		case update, open := <-w.link.updates:
			if !open {
				return
			}
			w.core.Observe(update)
		case <-late:
			return
		}
	}
}

func isRunning(status model.Status) bool { return status.Phase == model.Running }

func (w *Worker) apply(call *model.SyncRequest, asked time.Duration, reply *model.SyncReply) error {
	commands, current := w.core.Reconcile(call, asked, reply)
	if !current {
		return errors.New("the reply came from an earlier leader")
	}
	if commands.Empty() {
		return nil
	}
	if err := w.link.conn.Send(commands); err != nil {
		return fmt.Errorf("%w: %w", errSupervisorGone, err)
	}
	return nil
}

// backOff pauses after a failed call, and says when contact is lost and regained.
func (w *Worker) backOff(ctx context.Context, err error) {
	if err == nil {
		if w.warned {
			w.config.Log.Info("back in contact with the leader")
		}
		w.pause, w.failing, w.warned = 0, time.Time{}, false
		return
	}
	if w.failing.IsZero() {
		w.failing = time.Now()
	} else if !w.warned && time.Since(w.failing) > warnAfter {
		w.warned = true
		w.config.Log.Warn("out of contact with the leader; tasks run on", "error", err)
	}
	w.pause = min(max(2*w.pause, firstPause), longestPause)
	sleep(ctx, w.pause/2+rand.N(w.pause/2))
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
