// Package server answers the API. Every request takes one way:
//
//   - It comes in by a door (socket.go, port.go or web.go), which proves who sent it.
//   - receive.go finds its route and reads its body, and forward.go takes it to the leader.
//   - The leader (call.go) decides how far to believe the node that it came through
//     (callers.go), whether that trust still holds (standing.go), and when it has
//     its turn (turnstile.go). Only then is it decoded (codec.go) and handled.
//
// routes.go lists every route with who may call it. The handlers are in the files
// that are named for their subjects.
package server

import (
	"context"
	"sync"

	"github.com/hashicorp/go-hclog"

	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/events"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/fsm/state"
	"xce/node"
	"xce/node/dispatch"
)

// Config is what a server is made of.
type Config struct {
	Identity *pki.Identity
	Addr     string // where other nodes reach this one

	// Both are nil unless this is a controller.
	Node       *node.Node
	Dispatcher *dispatch.Dispatcher

	Worker    bool // it has slots
	WorkerDir string
	// Controllers lists the addresses at which to look for the leader.
	Controllers func() []string
	// Probed answers a controller that calls this node directly.
	Probed func(internode.Probe) (internode.Pulse, error)
	Log    hclog.Logger
}

// Server is one node's API, for as long as it has one identity.
type Server struct {
	Config
	routes map[string]route

	// A request's way.
	intake    intake
	links     links
	trail     trail
	users     directory
	lockout   lockout
	turnstile turnstile

	// What handlers keep, none of which a new leader needs.
	backups    backups
	crowd      crowd
	dashboard  dashboard
	disk       diskChecks
	events     *events.Stream
	explainer  describe.Explainer
	health     health
	keyHolders keyHolders

	roster   chan struct{} // held while the list of nodes is checked and changed
	changes  sync.RWMutex  // held for reading by each change, and for writing by Seal
	stepTurn sync.Mutex    // held by a step that has waited for room, until it has started
}

// New returns a server, to be given to a Port and a Socket.
func New(config Config) *Server {
	s := &Server{Config: config, routes: map[string]route{}, events: events.NewStream(config.Node), roster: make(chan struct{}, 1)}
	s.links.identity = config.Identity
	for _, route := range s.table() {
		s.routes[route.path] = route
	}
	return s
}

// Close drops the connections to other nodes. Calls that are under way finish.
func (s *Server) Close() { s.links.close() }

// Announce makes one try of telling the leader about this node.
func (s *Server) Announce(ctx context.Context, announcement internode.Announcement) (internode.Standing, error) {
	return callLeader(ctx, s, internode.NodeAnnounce, announcement)
}

// Leave makes one try of having this node removed.
func (s *Server) Leave(ctx context.Context, request api.LeaveRequest) error {
	_, err := callLeader(ctx, s, internode.NodeLeave, request)
	return err
}

// Renew makes one try of having a new key certified for this node.
func (s *Server) Renew(ctx context.Context, request []byte) ([]byte, error) {
	return callLeader(ctx, s, internode.NodeRenew, request)
}

// Seal holds off every change until unseal is called, so that the state which
// it returns stays true. Only the leader can.
func (s *Server) Seal(ctx context.Context) (view *state.State, unseal func(), err error) {
	leadership, err := s.Node.AwaitLeadership(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.changes.Lock()
	return leadership.View(), s.changes.Unlock, nil
}
