// Package auth decides who a caller is, which routes are open to them, and whether their credentials still hold.
package auth

import (
	"slices"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
)

// Kinds is a set of kinds of caller.
type Kinds uint16

// The kinds of caller. Every user is of exactly one of the first five.
const (
	Admins      Kinds = 1 << iota
	LocalUsers        // anyone else at a controller's socket
	Clients           // anyone else with a client's token
	WorkerUsers       // anyone else at a worker's socket, but for root
	WorkerRoots       // root at the socket of a worker that is not trusted

	AgentOwners // root, and the agent's own user, at any node's socket
	// Browsers lets a dashboard's session do what its user may. A cookie must
	// neither run a command nor make a credential that would outlast it.
	Browsers

	Joiners        // a worker's or a controller's token
	Members        // a node's certificate, at the leader
	ExpiredMembers // one that has expired; see checkCertificate
	Controllers    // a controller's certificate, at any node, which answers for itself

	Users  = Admins | LocalUsers | Clients | WorkerUsers
	Anyone = Users | WorkerRoots
)

// noGroup replaces root's group when an untrusted worker forwards it.
const noGroup = 65534

// Principal is a caller as the leader has identified them.
type Principal struct {
	model.Caller
	GID  uint32
	GIDs []uint32 // supplementary groups; Caller.Groups has names

	// Node is the node whose socket or certificate the call came from, and Peer
	// is its certificate. Both are empty for a token.
	Node   string
	Peer   pki.Peer
	Bearer *pki.Token // the token that the call came with, if any

	kinds Kinds
}

// Authenticator identifies callers, for one node.
type Authenticator struct {
	Identity *pki.Identity
	Users    Directory
}

// Identify decides who is calling a route, and refuses them unless they are of a kind that it is open to.
func (a *Authenticator) Identify(view *state.State, now model.Time, r Credentials, path string, open Kinds) (c Principal, err error) {
	if r.Token != nil {
		if err := r.Token.CheckExpiry(now.Wall()); err != nil {
			return c, err
		}
		c.Bearer, c.Token = r.Token, r.Token.ID.String()
	}
	if err := r.Check(view); err != nil {
		return c, err
	}
	if err := checkCertificate(view, r.Peer, open, model.TimeOf(time.Now())); err != nil {
		return c, err
	}
	switch c.Via = r.Peer.Name; {
	case r.Token != nil && r.Token.Role == model.RoleClient:
		err = a.identifyClient(&c, view.Policy)
	case r.Token != nil:
		c.kinds = Joiners
	case r.Forwarded != nil:
		c.fromNode(*r.Forwarded, r.forwardedBy(), view.Policy)
	default:
		c.kinds, c.Peer, c.Node, c.Name = Members, r.Peer, r.Peer.Name, r.Peer.Name
	}
	if err == nil && !c.Is(open) {
		err = c.errForbidden(path, open)
	}
	return c, err
}

func (a *Authenticator) identifyClient(c *Principal, policy *model.Policy) error {
	user, err := a.Users.ByName(c.Bearer.User)
	if model.KindOf(err) == model.NotFound {
		return model.Errorf(model.Unauthenticated, "the token is for %q, who is not a user on the controller %s", c.Bearer.User, a.Identity.Name)
	} else if err != nil {
		return err
	}
	c.setUser(user, policy)
	if c.kinds, c.Admin = Clients, user.UID == 0 || policy.Admins.Include(c.Name, c.Groups); c.Admin {
		c.kinds = Admins
	}
	return nil
}

// forwardedBy returns the node that authenticated a forwarded user. For a session at a
// controller's dashboard, that is the node where its user asked for the link, so
// signing in grants no extra rights.
func (r Credentials) forwardedBy() pki.Peer {
	if r.Forwarded.Session != nil && r.Peer.Role == model.RoleController {
		return r.Forwarded.Session.Via
	}
	return r.Peer
}

// fromNode accepts the user that a node has forwarded, as far as the node is trusted. Root on
// a worker can forward any identity, so a worker's users get no privilege by default.
func (c *Principal) fromNode(user internode.ForwardedIdentity, by pki.Peer, policy *model.Policy) {
	onController := by.Role == model.RoleController
	trusted := onController || policy.Settings.TrustWorkerRoot
	confined := !trusted && (user.UID == 0 || user.Name == "root")
	if !trusted && !confined {
		user = withoutRootGroup(user)
	}
	c.setUser(user, policy)
	c.Peer, c.Node = by, by.Name
	c.Admin = trusted && (user.UID == 0 || onController && user.Owner || policy.Admins.Include(c.Name, c.Groups))
	switch {
	case c.Admin:
		c.kinds = Admins
	case onController:
		c.kinds = LocalUsers
	case confined:
		c.kinds = WorkerRoots
	default:
		c.kinds = WorkerUsers
	}
	if user.Owner {
		c.kinds |= AgentOwners
	}
}

func withoutRootGroup(user internode.ForwardedIdentity) internode.ForwardedIdentity {
	if user.GID == 0 {
		user.GID = noGroup
	}
	user.Groups = slices.DeleteFunc(slices.Clone(user.Groups), func(gid uint32) bool { return gid == 0 })
	user.GroupNames = slices.DeleteFunc(slices.Clone(user.GroupNames), func(name string) bool { return name == "root" })
	return user
}

func (c *Principal) setUser(user internode.ForwardedIdentity, policy *model.Policy) {
	c.Name, c.UID, c.GID, c.GIDs = user.Name, user.UID, user.GID, user.Groups
	for _, group := range user.GroupNames {
		allows := func(queue model.Queue) bool { return slices.Contains(queue.Allowed.Groups, group) }
		if slices.Contains(policy.Admins.Groups, group) || slices.ContainsFunc(policy.Queues, allows) {
			c.Groups = append(c.Groups, group)
		}
	}
}

// Is reports whether the caller is of any of the kinds.
func (c *Principal) Is(kinds Kinds) bool { return c.kinds&kinds != 0 }

// Viewer is the caller as the owner of jobs. Root on a worker is shown nothing private.
func (c *Principal) Viewer() *model.Caller {
	if c.Is(WorkerRoots) {
		return nil
	}
	return &c.Caller
}

// errForbidden says why a route is not open to the caller, and what to do.
func (c *Principal) errForbidden(path string, open Kinds) error {
	switch {
	case c.Is(Members):
		return Forbidden("a node's certificate does not open %s", path)
	case c.Is(Joiners):
		return Forbidden("a %s token does not open %s; XCE_CREDENTIAL takes one from `xce token create --role client`", c.Bearer.Role, path)
	case open == Joiners && c.Bearer != nil:
		return Forbidden("a client's token admits no node; make one with `xce token create --role worker`")
	case open == AgentOwners:
		return ErrNotAgentOwner()
	case open&Admins == 0:
		return Forbidden("only a node may call %s", path)
	case open&LocalUsers == 0 || c.Is(WorkerRoots):
		return c.NeedAdmin("do that")
	case c.Is(Clients):
		return Forbidden("a client's token does not let you do that; run this on a controller, or ask an admin")
	}
	return Forbidden("that is not done through a worker; run this on a controller, or ask an admin")
}

// NeedAdmin refuses anyone else. The action completes "only an admin may".
func (c *Principal) NeedAdmin(action string) error {
	switch {
	case c.Admin:
		return nil
	case c.Is(WorkerRoots):
		return ErrConfined(c.Node)
	case c.Is(WorkerUsers):
		return Forbidden("only an admin may %s, and not through a worker; run this as root on a controller", action)
	}
	return Forbidden("only an admin may %s; run this as root on a controller, or have %s added to the policy's admins", action, c.Name)
}

// ErrConfined refuses root on a worker that is not trusted.
func ErrConfined(worker string) error {
	return Forbidden("root may not do that through the worker %s; do it on a controller or as another user, or set settings.trust_worker_root", worker)
}

// ErrNotAgentOwner refuses a join or a leave.
func ErrNotAgentOwner() error {
	return Forbidden("only root, or the user who runs an agent, may move it to another cluster, and only through its socket")
}

// Forbidden returns an error of that kind.
func Forbidden(format string, args ...any) error {
	return model.Errorf(model.Forbidden, format, args...)
}
