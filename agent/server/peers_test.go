package server

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/listen"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
	"xce/node/dispatch"
)

// peer is a node on loopback, with real TLS and Raft but no gossip or worker.
type peer struct {
	*Server
	t       *testing.T
	port    *listen.Port
	socket  string
	cluster *[]*peer // its founder, and those that add has added
}

// retrying repeats a single try through elections.
func retrying[Reply any](t *testing.T, try func() (Reply, error)) (Reply, error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		if reply, err := try(); model.KindOf(err) != model.Unavailable || time.Now().After(deadline) {
			return reply, err
		}
	}
}

func foundPeer(t *testing.T) *peer {
	t.Parallel()
	credentials, err := pki.NewCluster("c1")
	expect.NoError(t, err)
	return startPeer(t, credentials, nil)
}

func startPeer(t *testing.T, credentials pki.Credentials, controllers []string) *peer {
	identity, err := credentials.Identity()
	expect.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	dir, err := os.MkdirTemp("", "xce") // t.TempDir may be too long for a socket
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })

	log := hclog.NewNullLogger()
	p := &peer{t: t, port: listen.NewPort(listener, identity, log), socket: filepath.Join(dir, "socket")}
	p.cluster = &[]*peer{p}
	config := rpc.Config{
		Identity: identity, Addr: listener.Addr().String(), WorkerDir: dir, Log: log,
		Controllers: func() []string { return controllers },
		OnProbe:     func(internode.Probe) (internode.ProbeReply, error) { return internode.ProbeReply{}, nil },
	}
	if identity.Role == model.RoleController {
		config.Node, err = node.Open(node.Config{
			Dir: filepath.Join(dir, "raft"), Name: identity.Name, Addr: config.Addr, Bootstrap: controllers == nil,
			Listener: p.port.Raft(), Dial: p.port.DialRaft,
		})
		expect.NoError(t, err)
		config.Dispatcher = dispatch.New(config.Node, log)
	}
	p.Server = New(config)
	if p.Node != nil {
		go p.WatchState(t.Context())
	}
	p.port.Serve(p.Server.Server)
	socket, err := listen.OpenSocket(p.socket, listen.MembershipHandlers{}, log)
	expect.NoError(t, err)
	socket.Use(p.Server.Server)
	t.Cleanup(socket.Close)
	t.Cleanup(p.stop)

	_, err = retrying(t, func() (internode.AnnounceReply, error) {
		standing, err := p.tryAnnounce()
		if err == nil && !standing.FullyJoined {
			err = model.Errorf(model.Unavailable, "catching up")
		}
		return standing, err
	})
	expect.NoError(t, err)
	return p
}

func (p *peer) stop() {
	if p.Node != nil {
		expect.NoError(p.t, p.Node.Close())
	}
	p.port.Close()
	p.Close()
}

func (p *peer) tryAnnounce() (internode.AnnounceReply, error) {
	news := internode.Announcement{Addr: p.Addr, Format: fsm.Format}
	if p.Node != nil {
		news.Applied = p.Node.FSM().View().Index
	}
	return p.Announce(p.t.Context(), news)
}

// token makes one that no route would: for any user, or one that has expired.
func (p *peer) token(role model.Role, user string, life time.Duration) string {
	token := pki.Token{Role: role, User: user}
	rand.Read(token.ID[:])
	return p.issue(token, life)
}

func (p *peer) issue(token pki.Token, life time.Duration) string {
	listed := p.propose(&state.IssueToken{ID: token.ID.String(), Role: token.Role, User: token.User, Life: life}).Token(token.ID.String())
	token.Expires = listed.Expires.Wall()
	return p.Identity.Authority.Sign(token)
}

// propose returns the leader's view once it has applied a command.
func (p *peer) propose(command state.Command) *state.State {
	view, err := retrying(p.t, func() (*state.State, error) {
		for _, controller := range *p.cluster {
			if leadership := controller.Leadership(); leadership != nil {
				_, err := leadership.Propose(p.t.Context(), command)
				return leadership.View(), err
			}
		}
		return nil, model.Errorf(model.Unavailable, "there is no leader")
	})
	expect.NoError(p.t, err)
	return view
}

func (p *peer) dial(addr, credential string) *api.Client {
	client, err := api.NewClient(addr, credential)
	expect.NoError(p.t, err)
	p.t.Cleanup(client.Close)
	return client
}

func (p *peer) local() *api.Client { return p.dial(p.socket, "") }

func (p *peer) tryAdmit(name, token string, key pki.Key) (pki.Credentials, error) {
	signed, err := key.Request()
	expect.NoError(p.t, err)
	admission, err := internode.NodeAdmit.Call(p.t.Context(), p.dial(p.Addr, token),
		internode.AdmitRequest{Name: name, Addr: "127.0.0.1:1", Format: fsm.Format, Request: signed})
	return pki.Credentials{Grant: admission.Grant, Key: key}, err
}

// add starts a node that knows only p's address.
func (p *peer) add(name string, role model.Role) *peer {
	credentials, err := p.tryAdmit(name, p.token(role, "", time.Hour), pki.NewKey())
	expect.NoError(p.t, err)
	added := startPeer(p.t, credentials, []string{p.Addr})
	added.cluster, *p.cluster = p.cluster, append(*p.cluster, added)
	return added
}

// callAs has a node claim that a user is at its socket. Without a user, the
// node calls in its own name.
func callAs[Request, Reply any](p *peer, user *internode.ForwardedIdentity, endpoint api.Endpoint[Request, Reply], body Request) (Reply, error) {
	message, err := wire.Encode(endpoint.Path, body)
	expect.NoError(p.t, err)
	return retrying(p.t, func() (Reply, error) {
		return wire.Decode[Reply](p.ToLeader(p.t.Context(), rpc.Request{Message: message, Route: p.Routes[endpoint.Path], Credentials: auth.Credentials{Forwarded: user}}))
	})
}
