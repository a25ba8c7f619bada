// Package gossip turns memberlist into hints that a member has left or is back.
//
// A hint may be late or wrong, so nothing is decided by it alone. All traffic is encrypted, but every member holds the
// key, so a member's role and address are only its own claim until TLS has confirmed them.
package gossip

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"

	"xce/fsm/model"
	"xce/node/wait"
)

const (
	leaveTimeout  = 500 * time.Millisecond
	streamTimeout = 5 * time.Second
	// syncEvery is how often a member swaps its whole list with another, in a
	// cluster of up to 32; memberlist adds one interval for each doubling. The sync is
	// the one cost that grows with the cluster, and only repairs what gossip missed.
	syncEvery = 2 * time.Minute
)

// Config configures this node's gossip.
type Config struct {
	Name      string
	Bind      string          // HOST:PORT of the gossip port
	Advertise string          // the same, as others reach it; Bind if empty
	Key       []byte          // 16, 24 or 32 bytes
	Self      Member          // what others learn about this node, under Name
	Seeds     func() []string // gossip addresses to stay joined to
	Log       hclog.Logger

	wrap func(memberlist.NodeAwareTransport) memberlist.NodeAwareTransport // lets a benchmark count bytes
}

// Member is a node as it describes itself.
type Member struct {
	Name        string
	Addr        string // of its API
	Role        model.Role
	Incarnation uint64
}

// Event says that another member has left, or else that it is back: it joined,
// or restarted with a new incarnation.
type Event struct {
	Member
	Left bool
}

// Gossip is this node's part in the protocol.
type Gossip struct {
	list    *memberlist.Memberlist
	keys    *memberlist.Keyring
	members *memberTable
	seeds   func() []string
	log     hclog.Logger

	controller bool // controllers are few, so they may try the seeds often

	joinNow chan struct{}
	joining sync.Map // the addresses that are being tried
	stop    context.CancelFunc
	closing sync.Once
}

// Start opens the gossip port, and joins the seeds in the background.
func Start(config Config) (*Gossip, error) {
	keys, err := memberlist.NewKeyring(nil, config.Key)
	if err != nil || len(config.Key) == 0 {
		return nil, errors.New("gossip needs the cluster's key")
	}
	if config.Log == nil {
		config.Log = hclog.NewNullLogger()
	}
	config.Self.Name = config.Name
	meta, err := model.Encoding().Marshal(config.Self)
	if err != nil {
		return nil, err
	}
	if len(meta) > memberlist.MetaMaxSize {
		return nil, errors.New("this node's name and address are too long for gossip; shorten --name or --advertise")
	}

	settings := memberlist.DefaultLANConfig()
	// memberlist's messages are routine, such as an unanswered probe, so they are logged at the debug level.
	settings.Logger = config.Log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	transport, advertise, err := listen(config, settings.Logger)
	if err != nil {
		return nil, err
	}
	g := &Gossip{keys: keys, members: newMemberTable(config.Name), seeds: config.Seeds, log: config.Log, joinNow: make(chan struct{}, 1)}
	g.controller = config.Self.Role == model.RoleController
	callbacks := &delegate{members: g.members, meta: meta, outdated: make(chan string, 1)}

	// memberlist ignores a new address until it has declared the old one dead.
	// With the address in the name, a node that has moved is accepted at once.
	settings.Name = config.Name + "@" + advertise.String()
	if settings.Transport = transport; config.wrap != nil {
		settings.Transport = config.wrap(transport)
	}
	settings.BindPort = transport.GetAutoBindPort()
	settings.AdvertiseAddr, settings.AdvertisePort = advertise.IP.String(), advertise.Port
	settings.Keyring = keys
	settings.TCPTimeout = streamTimeout
	settings.PushPullInterval = syncEvery
	settings.EnableCompression = false // compression costs more than a probe does
	settings.Delegate, settings.Events, settings.Ping = callbacks, callbacks, callbacks
	if g.list, err = memberlist.Create(settings); err != nil {
		_ = transport.Shutdown()
		return nil, fmt.Errorf("cannot start gossip: %w", err)
	}

	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	go g.members.deliver(ctx)
	go g.reconnect(ctx, callbacks.outdated)
	return g, nil
}

// listen opens the port, and returns the address to advertise.
func listen(config Config, logger *log.Logger) (*memberlist.NetTransport, *net.TCPAddr, error) {
	bind, err := net.ResolveTCPAddr("tcp", config.Bind)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot gossip on %s: %w; check --bind", config.Bind, err)
	}
	advertise := bind
	if config.Advertise != "" {
		if advertise, err = net.ResolveTCPAddr("tcp", config.Advertise); err != nil {
			return nil, nil, fmt.Errorf("cannot advertise %s: %w; check --advertise", config.Advertise, err)
		}
	}
	if advertise.IP == nil || advertise.IP.IsUnspecified() {
		return nil, nil, fmt.Errorf("other nodes cannot reach %s; give this host's address with --advertise", advertise)
	}
	if bind.IP == nil {
		bind.IP = net.IPv4zero
	}
	transport, err := memberlist.NewNetTransport(&memberlist.NetTransportConfig{
		BindAddrs: []string{bind.IP.String()}, BindPort: bind.Port, Logger: logger,
	})
	if err != nil {
		return nil, nil, fmt.Errorf("cannot open the gossip port, which is the one after --bind's (%w); free it or choose another --bind", err)
	}
	if advertise.Port == 0 {
		advertise.Port = transport.GetAutoBindPort()
	}
	return transport, advertise, nil
}

// Events reports on other members, and is closed by Close. A slow reader may
// miss a member's earlier events, but never its latest.
func (g *Gossip) Events() <-chan Event { return g.members.events }

// Member finds a member that is alive.
func (g *Gossip) Member(name string) (Member, bool) { return g.members.member(name) }

// Controllers returns the live controllers, sorted by name.
func (g *Gossip) Controllers() []Member { return g.members.controllers() }

// UseKey replaces the encryption key. The old key is no longer accepted. Calls must not overlap.
func (g *Gossip) UseKey(key []byte) error {
	old := g.keys.GetPrimaryKey()
	if bytes.Equal(old, key) {
		return nil
	}
	if err := g.keys.AddKey(key); err != nil {
		return fmt.Errorf("cannot change the gossip key: %w", err)
	}
	return cmp.Or(g.keys.UseKey(key), g.keys.RemoveKey(old))
}

// JoinSeedsNow tries the seeds without waiting for the next reconnect.
func (g *Gossip) JoinSeedsNow() { wait.Notify(g.joinNow) }

// Close announces that this node is leaving, and closes the port.
func (g *Gossip) Close() (err error) {
	g.closing.Do(func() {
		g.stop()
		// The first round of the announcement is enough: those who hear it pass it on.
		_ = g.list.Leave(leaveTimeout)
		err = g.list.Shutdown()
	})
	return err
}
