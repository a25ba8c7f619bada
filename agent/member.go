package agent

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server"
	"xce/agent/web"
	"xce/agent/worker"
	"xce/fsm/model"
	"xce/gossip"
	"xce/node"
)

// member is the running parts of one incarnation of a node.
type member struct {
	identity *pki.Identity
	place    place
	dir      *dataDir
	log      hclog.Logger
	isWorker bool
	http     web.Config

	port       *server.Port
	gossip     *gossip.Gossip
	node       atomic.Pointer[node.Node] // nil unless a controller; gossip asks while it opens
	dispatcher *node.Dispatcher
	server     *server.Server

	announcing sync.Mutex // held for each announcement, and so for each change of keys
	gossipKey  atomic.Pointer[pki.GossipKey]

	announced, settled milestone
	recheck            chan struct{}
	ended              chan error // the first reason why it cannot go on

	cancel context.CancelFunc
	loops  sync.WaitGroup
}

// startMember starts the node that the record describes.
func (a *agent) startMember() error {
	self := a.dir.read()
	identity, err := self.Credentials.Identity()
	if err != nil {
		return err
	}
	m := &member{
		identity: identity, dir: a.dir, log: a.log, isWorker: a.config.isWorker(), http: a.config.HTTP,
		announced: newMilestone(), settled: newMilestone(), recheck: make(chan struct{}, 1), ended: make(chan error, 1),
	}
	if m.place, err = self.placeAtStart(); err != nil {
		return err
	}
	listener, err := m.place.listen()
	if err != nil {
		return err
	}
	m.port = server.NewPort(listener, identity, a.log)

	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	if err := m.open(ctx, a.config); err != nil {
		m.stop()
		return err
	}
	a.member = m
	a.log.Info("running", "name", identity.Name, "role", identity.Role, "address", m.place.advertise.String(),
		"slots", a.config.Offer.Capacity.Get(model.Slots), "socket", a.config.Socket)
	for _, remark := range a.config.Remarks {
		a.log.Warn(remark)
	}
	return nil
}

func (m *member) open(ctx context.Context, config Config) (err error) {
	if err := m.prepare(); err != nil {
		return err
	}
	if authority := m.identity.Authority; authority != nil {
		authority.Life = config.CertificateLife
		if err := m.certifySelf(); err != nil {
			return err
		}
	}
	self, addr := m.dir.read(), m.place.advertise.String()
	m.gossipKey.Store(&self.Credentials.GossipKey)
	m.gossip, err = gossip.Start(gossip.Config{
		Name: self.Name, Bind: gossipAddress(m.place.bind.String()), Advertise: gossipAddress(addr), Key: m.gossipKey.Load().Secret,
		Self:  gossip.Member{Name: self.Name, Addr: addr, Role: m.identity.Role, Incarnation: self.Incarnation},
		Seeds: m.seeds, Log: m.log.Named("gossip"),
	})
	if err != nil {
		return err
	}
	if m.identity.Role == model.RoleController {
		if err := m.openController(ctx, config); err != nil {
			return err
		}
	}
	if self.Phase == entering {
		if err := m.dir.update(func(r *record) { r.Phase = joined }); err != nil {
			return err
		}
	}

	m.server = server.New(server.Config{
		Identity: m.identity, Addr: addr, Node: m.node.Load(), Dispatcher: m.dispatcher,
		Worker: m.isWorker, WorkerDir: m.dir.join(workerDir), Controllers: m.controllers, Log: m.log,
		Probed: func(probe internode.Probe) (internode.Pulse, error) { return m.answerProbe(ctx, probe) },
	})
	if m.dispatcher != nil {
		m.loops.Go(func() { m.server.Guard(ctx) })
		m.loops.Go(func() {
			if err := m.server.WatchForRecovery(ctx); err != nil {
				m.end(err)
			}
		})
	}
	m.port.Serve(m.server)
	m.loops.Go(func() { m.announce(ctx) })
	m.loops.Go(func() { m.followGossip(ctx) })
	if m.isWorker {
		return m.openWorker(ctx, config)
	}
	return nil
}

// prepare makes the data directory ready for a new incarnation.
func (m *member) prepare() error {
	switch self := m.dir.read(); {
	case self.Phase == entering:
		if err := forgetCluster(m.dir); err != nil {
			return err
		}
	case m.identity.Role == model.RoleController && !m.dir.has(raftDir):
		// It would vote as if it had never acknowledged anything.
		return fmt.Errorf("%s is missing; put it back or else, with an empty --data-dir, start a new cluster or join again after `xce cluster remove %s`",
			m.dir.join(raftDir), self.Name)
	}
	return m.dir.update(func(r *record) {
		if r.Incarnation++; r.Bind == "" {
			r.Interface = m.place.bind.Addr().String()
		}
	})
}

// forgetCluster ends the tasks, and deletes the log, of a cluster that the node is no longer in.
func forgetCluster(dir *dataDir) error {
	if dir.has(workerDir) {
		if err := worker.Abandon(dir.join(workerDir)); err != nil {
			return fmt.Errorf("cannot end the tasks of this node's last cluster: %w; end them, and start the agent again", err)
		}
	}
	if err := os.RemoveAll(dir.join(raftDir)); err != nil {
		return dir.unwritable(err)
	}
	return nil
}

func (m *member) openController(ctx context.Context, config Config) error {
	self := m.dir.read()
	controller, err := node.Open(node.Config{
		Dir: m.dir.join(raftDir), Name: self.Name, Addr: m.place.advertise.String(),
		Bootstrap: self.Founder && self.Phase == entering,
		Listener:  m.port.Raft(), Dial: m.port.DialRaft, Resolve: m.resolve,
		SnapshotEvery: config.SnapshotEvery, Fatal: m.end, Log: m.log,
	})
	if err != nil {
		return err
	}
	m.node.Store(controller)
	m.gossip.Kick() // the state knows more seeds
	m.dispatcher = node.NewDispatcher(controller, m.log)
	m.loops.Go(func() { m.dispatcher.Run(ctx) })
	m.loops.Go(func() { paceCollector(ctx, func() int { return controller.FSM().View().HostCount() }) })
	return nil
}

func (m *member) openWorker(ctx context.Context, config Config) error {
	w, err := worker.Open(worker.Config{
		Name: m.identity.Name, Dir: m.dir.join(workerDir), Socket: config.Socket,
		Incarnation: m.dir.read().Incarnation, Offer: config.Offer, Measured: config.measured, ScratchDir: config.ScratchDir,
		Confine: config.Confine, ContainerRuntime: config.containerRuntime(),
		Hooks: config.Hooks, Sync: m.sync, Log: m.log,
	})
	if err != nil {
		return err
	}
	m.loops.Go(func() { m.server.RelayBarriers(ctx) })
	m.loops.Go(func() { m.server.WatchSupervisor(ctx) })
	m.loops.Go(func() {
		if err := w.Run(ctx); err != nil {
			m.end(err)
		}
	})
	return nil
}

// sync holds the worker back until the leader knows where to reach its tasks.
func (m *member) sync(ctx context.Context, request model.SyncRequest) (model.SyncReply, error) {
	select {
	case <-m.announced.Done():
		return m.server.Sync(ctx, request)
	case <-ctx.Done():
		return model.SyncReply{}, model.Errorf(model.Unavailable, "no leader has been found since this agent started")
	}
}

func (m *member) end(err error) {
	select {
	case m.ended <- err:
	default:
	}
}

// stop also undoes an open that failed halfway.
func (m *member) stop() {
	m.cancel()
	if m.gossip != nil {
		m.loops.Go(func() { _ = m.gossip.Close() }) // it only says goodbye
	}
	if controller := m.node.Load(); controller != nil {
		if err := controller.Close(); err != nil {
			m.log.Error("cannot close the log", "error", err)
		}
	}
	m.port.Close()
	m.loops.Wait()
	if m.server != nil {
		m.server.Close()
	}
}

// milestone is done once it has been reached.
type milestone struct {
	context.Context
	reach context.CancelFunc
}

func newMilestone() (m milestone) {
	m.Context, m.reach = context.WithCancel(context.Background())
	return m
}
