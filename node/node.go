// Package node runs a controller's Raft: its disk, its connections, its
// membership, and the terms in which it leads.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"xce/fsm"
	"xce/node/wait"
)

const (
	cachedEntries  = 128
	entriesPerCall = 32
)

var errClosed = errors.New("this controller is shutting down")

// Config says how to run.
type Config struct {
	Dir  string // holds raft.db and snapshots/
	Name string
	Addr string // where other controllers reach this one

	// Bootstrap founds a cluster of one, unless Dir already holds a log.
	Bootstrap bool

	// Listener yields connections from authenticated controllers. Close closes it.
	Listener net.Listener
	// Dial connects to a controller, and fails unless it proves to have that name.
	Dial func(ctx context.Context, name, addr string) (net.Conn, error)
	// Resolve may know a fresher address than the log does. It is optional.
	Resolve func(name string) (addr string, ok bool)

	// SnapshotEvery is the most entries between snapshots; 0 for the default.
	SnapshotEvery uint64

	// Fatal is called at most once, in a goroutine of its own, when the node has
	// stopped because it cannot read what is stored.
	Fatal func(error)
	Log   hclog.Logger

	timeout time.Duration // lets a test put Raft's own timeouts out of reach
}

// Node is one controller.
type Node struct {
	config    Config
	log       hclog.Logger
	fsm       *fsm.FSM
	raft      *raft.Raft
	logs      *logStore
	snapshots *snapshotStore
	transport *transport
	watch     *watch

	ctx   context.Context // ends when the node closes or fails
	stop  context.CancelCauseFunc
	tasks sync.WaitGroup

	commits, passes stopwatch
	losses          atomic.Uint64

	// What the monitor watches, besides the disk.
	committing, applying, passing wait.Work
	snapshotErr                   lastError
	stall                         stall
	term                          atomic.Pointer[Leadership] // the last that began, ready or not

	failing sync.Once
	closing sync.Once

	mu         sync.Mutex
	leadership *Leadership   // the last that became ready
	elected    chan struct{} // closed when the next one does
}

// Open checks everything that is stored, and starts the node.
func Open(config Config) (*Node, error) {
	if config.Log == nil {
		config.Log = hclog.NewNullLogger()
	}
	if config.SnapshotEvery == 0 {
		config.SnapshotEvery = defaultSnapshotEvery
	}
	n := &Node{config: config, log: config.Log, elected: make(chan struct{})}
	n.stall.began = make(chan struct{})
	n.ctx, n.stop = context.WithCancelCause(context.Background())

	leading := make(chan bool) // unlike LeaderCh, it drops no change
	settings := n.settings(leading)
	initial, err := n.openStorage(settings)
	if err != nil {
		n.stop(err)
		return nil, err
	}
	n.fsm = fsm.New(initial, n.fail)
	n.transport = newTransport(n.ctx, config, n.logs, n.snapshots)
	n.watch = newWatch(n.transport)
	if err := n.startRaft(settings); err != nil {
		n.stop(err)
		_, _ = n.transport.Close(), n.logs.Close()
		return nil, fmt.Errorf("cannot start Raft in %s: %w", config.Dir, err)
	}
	n.tasks.Go(func() { n.followLeadership(leading) })
	n.tasks.Go(n.compact)
	n.tasks.Go(n.probeDisk)
	n.tasks.Go(n.monitor)
	return n, nil
}

func (n *Node) settings(leading chan<- bool) *raft.Config {
	settings := raft.DefaultConfig()
	settings.LocalID = raft.ServerID(n.config.Name)
	settings.Logger = quietLogger(n.log.Named("raft"))
	settings.NotifyCh = leading
	timeout := cmp.Or(n.config.timeout, raftTimeout)
	settings.HeartbeatTimeout, settings.ElectionTimeout, settings.LeaderLeaseTimeout = timeout, timeout, timeout
	settings.MaxAppendEntries = entriesPerCall
	settings.ShutdownOnRemove = false
	settings.NoLegacyTelemetry = true
	settings.NoSnapshotRestoreOnStart = true    // openStorage has read it
	settings.SnapshotThreshold = math.MaxUint64 // compact decides
	return settings
}

func (n *Node) startRaft(settings *raft.Config) error {
	// The last run may have ended just as a leader's snapshot was put in place.
	if err := n.dropStale(n.logs); err != nil {
		return err
	}
	cache, err := raft.NewLogCache(cachedEntries, n.logs)
	if err != nil {
		return err
	}
	if n.raft, err = raft.NewRaft(settings, installer{n.fsm, n, cache}, cache, n.logs, n.snapshots, n.transport); err != nil {
		return err
	}
	n.transport.raft = n.raft
	close(n.transport.ready)
	n.tasks.Go(func() { n.transport.serve(n.watch) })
	n.tasks.Go(n.watch.run)
	n.tasks.Go(func() {
		<-n.ctx.Done()
		_ = n.raft.Shutdown().Error() // it only waits
	})
	return nil
}

// FSM returns this node's copy of the state, which may lag behind the leader's.
func (n *Node) FSM() *fsm.FSM { return n.fsm }

// LeaderAddr returns the leader's address, or "" if none is known.
func (n *Node) LeaderAddr() string {
	if n.watch.missesLeader() {
		return ""
	}
	address, _ := n.watch.leader()
	_, addr := splitAddress(address)
	return addr
}

// fail stops the node for good.
func (n *Node) fail(cause error) {
	n.failing.Do(func() {
		err := withAdvice(cause, n.config.Name)
		n.stop(err)
		if n.config.Fatal != nil {
			go n.config.Fatal(err)
		}
	})
}

// Close hands leadership over if that is quick, takes a snapshot so that the next
// start is quick too, and stops.
func (n *Node) Close() (err error) {
	n.closing.Do(func() {
		if leadership := n.Leadership(); leadership != nil {
			leadership.handOver()
		}
		n.lastSnapshot()
		n.stop(errClosed)
		n.tasks.Wait()
		err = n.logs.Close()
	})
	return err
}

// await waits for a future, which Raft may never resolve once it has shut down.
// Starting one can block too.
func (n *Node) await(ctx context.Context, start func() raft.Future) error {
	done := make(chan error, 1)
	go func() { done <- start().Error() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-n.ctx.Done():
		return context.Cause(n.ctx)
	}
}
