package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"xce/fsm/model"
	"xce/node/leader"
	"xce/node/store"
	"xce/node/transport"
)

const (
	promoteWithinEntries = 1024 // a controller becomes a voter once it is within this many entries of the leader
	quorumCheckTimeout   = transport.AliveWithin
	transferTimeout      = 2 * time.Second
)

// Voter describes a controller, which may not have been promoted to a voter yet.
type Voter struct {
	Name  string
	Addr  string
	Voter bool
	Alive bool   // it answers the leader
	Fault string // why it does not keep up, though it is reachable
}

// Voters lists the controllers by name.
func (l *Leadership) Voters() []Voter {
	var voters []Voter
	for _, server := range l.node.transport.Servers() {
		name, addr := store.SplitAddress(server.Address)
		voter := Voter{Name: name, Addr: addr, Voter: server.Suffrage == raft.Voter, Alive: true}
		if name != l.node.config.Name {
			contact := l.node.transport.Contact(server.ID)
			voter.Alive, voter.Fault = contact.Alive(), contact.Fault()
		} else if fault := l.node.faultOf("it"); fault != nil {
			voter.Fault = fault.Error()
		}
		voters = append(voters, voter)
	}
	slices.SortFunc(voters, func(a, b Voter) int { return cmp.Compare(a.Name, b.Name) })
	return voters
}

// AddController must be called repeatedly until it returns true; applied is the
// index of the controller's own view. It starts replication to a new controller,
// promotes it to a voter once it has caught up, and records a changed address.
func (l *Leadership) AddController(ctx context.Context, name, addr string, applied uint64) (voter bool, err error) {
	if err := l.lockMembership(ctx); err != nil {
		return false, err
	}
	defer l.unlockMembership()
	n, id, address := l.node, raft.ServerID(name), store.JoinAddress(name, addr)

	server, known := transport.FindServer(n.transport.Servers(), name)
	voter = known && server.Suffrage == raft.Voter
	if server.Address != address {
		defer n.transport.ChangingAddress(id, address)()
		// AddNonvoter does not demote an existing voter.
		return voter, l.changeMembership(ctx, func() raft.Future { return n.raft.AddNonvoter(id, address, 0, 0) })
	}
	if voter || applied == 0 || applied+promoteWithinEntries < l.View().Index {
		return voter, nil
	}
	// Check that the controller answers, since committing the entry that promotes it may need its acknowledgement.
	if answers, err := l.quorumAnswers(ctx, []raft.Server{server}); !answers {
		return false, err
	}
	err = l.changeMembership(ctx, func() raft.Future { return n.raft.AddVoter(id, address, 0, 0) })
	return err == nil, err
}

// RemoveController takes a controller out of Raft, if it is in. A leader that
// removes itself steps down.
func (l *Leadership) RemoveController(ctx context.Context, name string) error {
	if err := l.lockMembership(ctx); err != nil {
		return err
	}
	defer l.unlockMembership()
	servers := l.node.transport.Servers()
	server, known := transport.FindServer(servers, name)
	if !known {
		return nil
	}
	if server.Suffrage == raft.Voter {
		rest := slices.DeleteFunc(transport.Voters(servers), func(s raft.Server) bool { return s.ID == server.ID })
		if len(rest) == 0 {
			return model.Errorf(model.Conflict, "%s is the last controller; add another before removing it", name)
		}
		if answers, err := l.quorumAnswers(ctx, rest); err != nil {
			return err
		} else if !answers {
			return model.Errorf(model.Conflict,
				"without %s too few controllers would be alive for a quorum; first bring back or remove those that are down", name)
		}
	}
	return l.changeMembership(ctx, func() raft.Future { return l.node.raft.RemoveServer(server.ID, 0, 0) })
}

// quorumAnswers reports whether a majority of the servers answer promptly.
func (l *Leadership) quorumAnswers(ctx context.Context, servers []raft.Server) (bool, error) {
	silent := errors.New("silent")
	ctx, cancel := context.WithTimeoutCause(ctx, quorumCheckTimeout, silent)
	defer cancel()
	err := l.confirmWithMajority(ctx, servers)
	if err != nil && !errors.Is(err, silent) {
		return false, leader.Unavailable(err)
	}
	return err == nil, nil
}

// changeMembership keeps waiting after the term ends, because a leader that removes itself ends its own term.
func (l *Leadership) changeMembership(ctx context.Context, start func() raft.Future) error {
	if err := l.node.await(ctx, start); err != nil {
		return leader.Uncertain(err)
	}
	return nil
}

func (l *Leadership) lockMembership(ctx context.Context) error {
	if l.ctx.Err() != nil {
		return leader.Unavailable(context.Cause(l.ctx))
	}
	select {
	case l.membershipLock <- struct{}{}:
		return nil
	case <-ctx.Done():
		return leader.Unavailable(context.Cause(ctx))
	}
}

func (l *Leadership) unlockMembership() { <-l.membershipLock }

// transferLeadership hands over to a peer, so that the cluster has a leader while this node takes its last snapshot.
func (l *Leadership) transferLeadership() {
	n := l.node
	ctx, cancel := context.WithTimeout(l.ctx, transferTimeout)
	defer cancel()
	for _, server := range transport.Voters(n.transport.Servers()) {
		if string(server.ID) != n.config.Name && n.transport.Contact(server.ID).CanWrite() {
			// If the transfer fails, the peers hold an election.
			_ = n.await(ctx, func() raft.Future { return n.raft.LeadershipTransferToServer(server.ID, server.Address) })
			return
		}
	}
}
