package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/config"
	"xce/agent/datadir"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/node/wait"
)

// Join moves the node into the token's cluster, and waits until it has fully joined: for a controller, until it votes.
func (a *agent) Join(ctx context.Context, request api.JoinRequest) (api.Membership, error) {
	addrs, err := wire.ParseAddresses(strings.Join(request.Addresses, ","))
	if err != nil {
		return api.Membership{}, err
	}
	token, err := parseNodeToken(request.Token)
	if err != nil {
		return api.Membership{}, err
	}
	var m *member
	err = a.runOnMainLoop(ctx, func(ctx context.Context) error {
		err := a.join(ctx, addrs, token)
		m = a.member
		return err
	})
	if err != nil {
		return api.Membership{}, err
	}
	membership := api.Membership{Name: m.identity.Name, Role: m.identity.Role, Address: m.addrs.advertise.String()}
	select {
	case <-m.fullyJoined.Done():
		return membership, nil
	case <-ctx.Done():
	case <-time.After(api.MaxHold):
	}
	return membership, model.Errorf(model.Unavailable, "%s has been admitted and is still catching up; the controllers must be able to reach it at %s",
		membership.Name, membership.Address)
}

func parseNodeToken(text string) (pki.Token, error) {
	token, err := pki.ParseToken(text)
	if err == nil && token.Role == model.RoleClient {
		err = model.Errorf(model.Forbidden, "a client's token admits no node; make one with `xce token create --role worker`")
	}
	return token, err
}

// joinAtStart acts on --join. It retries for as long as the controllers are unreachable.
func (a *agent) joinAtStart(ctx context.Context) error {
	token, err := parseNodeToken(a.conf.Token)
	if a.conf.Token == "" {
		err = config.ErrNoToken
	}
	if m := a.member; m != nil {
		if err == nil && token.Pin == m.identity.Pin {
			return nil
		}
		unfreeze, freezeErr := m.freezeIfAlone(ctx)
		if freezeErr != nil {
			a.log.Warn("ignoring --join, since this node is a member of a cluster", "detail", freezeErr)
			return nil
		}
		unfreeze()
	}
	if err != nil {
		return err
	}

	if self := a.dir.Read(); self.Phase == datadir.Removed && self.JoinedWith == token.ID.String() {
		// Otherwise a reboot would undo the removal.
		a.log.Warn("ignoring --join, since this node was removed after it had used that token; give a new one, or run `xce join`")
		return nil
	}

	var lastWarning time.Time
	for pause := minBackoff; ; pause = min(2*pause, maxBackoff) {
		err := a.join(ctx, a.conf.Join, token)
		if model.KindOf(err) != model.Unavailable {
			return err
		}
		a.socket.Refuse(model.Errorf(model.Unavailable, "the agent is still trying to join: %v", err))
		if pause == maxBackoff && time.Since(lastWarning) > time.Minute {
			a.log.Warn("cannot join yet; will keep trying", "error", err)
			lastWarning = time.Now()
		}
		if !wait.Sleep(ctx, pause/2+rand.N(pause)) {
			return context.Cause(ctx)
		}
	}
}

// join makes one attempt to join. It changes nothing unless the cluster admits the node.
func (a *agent) join(ctx context.Context, addrs []string, token pki.Token) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if m := a.member; m != nil && m.identity.Pin == token.Pin {
		if err := m.confirmMembership(ctx, token.Role); model.KindOf(err) != model.Removed {
			return err
		}
		if a.fatal = a.becomeRemoved(); a.fatal != nil {
			return a.fatal
		}
	}
	if a.member != nil {
		unfreeze, err := a.member.freezeIfAlone(ctx)
		if err != nil {
			return err
		}
		defer unfreeze()
	}

	via, err := findRoute(ctx, addrs)
	if err != nil {
		return err
	}
	ownAddrs, err := addressesOf(a.dir.Read(), via)
	if err == nil && (a.member == nil || a.member.addrs.bind != ownAddrs.bind) {
		err = ownAddrs.checkPortsFree()
	}
	if err != nil {
		return model.Errorf(model.Conflict, "%v", err)
	}
	credentials, controllers, err := a.requestAdmission(ctx, addrs, token, ownAddrs)
	if err != nil {
		return err
	}
	return a.switchCluster(func(r *datadir.Record) {
		r.Credentials, r.Controllers, r.Founder, r.Left = &credentials, controllers, false, false
		r.JoinedWith = token.ID.String()
		if r.Bind == "" {
			r.Interface = ownAddrs.bind.Addr().String()
		}
	})
}

// requestAdmission asks the cluster to admit this node.
func (a *agent) requestAdmission(ctx context.Context, addrs []string, token pki.Token, ownAddrs addresses) (pki.Credentials, []internode.Contact, error) {
	if a.dir.Read().NextKey == nil {
		if err := a.dir.Update(func(r *datadir.Record) { r.NextKey = pki.NewKey() }); err != nil {
			return pki.Credentials{}, nil, err
		}
	}
	self := a.dir.Read()
	// Shuffle at each attempt, so that one unreachable controller cannot make them all fail.
	addrs = slices.Clone(addrs)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	client, err := api.NewClient(strings.Join(addrs, ","), token.Text())
	if err != nil {
		return pki.Credentials{}, nil, err
	}
	defer client.Close()
	signingRequest, err := self.NextKey.Request()
	if err != nil {
		return pki.Credentials{}, nil, err
	}
	admission, err := internode.NodeAdmit.Try(ctx, client,
		internode.AdmitRequest{Name: self.Name, Addr: ownAddrs.advertise.String(), Format: fsm.Format, Request: signingRequest})
	return pki.Credentials{Grant: admission.Grant, Key: self.NextKey}, admission.Controllers, err
}

// confirmMembership handles a join of the cluster that the node is already in.
func (m *member) confirmMembership(ctx context.Context, role model.Role) error {
	if _, err := m.announceOnce(ctx); err != nil || role == m.identity.Role {
		return err
	}
	return model.Errorf(model.Conflict, "%s is a %s of that cluster already; to make it a %s, run `xce cluster leave` first",
		m.identity.Name, m.identity.Role, role)
}

// freezeIfAlone checks that this node's cluster has no other node and no job, so that leaving it loses nothing. It then
// refuses all changes to that cluster until unfreeze is called.
func (m *member) freezeIfAlone(ctx context.Context) (unfreeze func(), err error) {
	errNotAlone := model.Errorf(model.Conflict, "%s is in a cluster with other nodes; run `xce cluster leave` here, or remove the others, first", m.identity.Name)
	if m.node.Load() == nil {
		return nil, errNotAlone
	}
	// A lone controller becomes leader at once. One that knows other controllers and does not lead is not alone.
	timeout := callTimeout
	if len(m.dir.Read().OtherControllers()) > 0 {
		timeout = 0
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	view, unfreeze, err := m.server.FreezeChanges(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, errNotAlone
	} else if err != nil {
		return nil, err
	}
	for other := range view.Nodes() {
		if other.Name != m.identity.Name {
			unfreeze()
			return nil, errNotAlone
		}
	}
	for range view.Jobs(0) {
		unfreeze()
		return nil, model.Errorf(model.Conflict,
			"this agent's own cluster holds jobs, which would be lost (see `xce job list --all`); to join all the same, start the agent with --join and an empty --data-dir")
	}
	return unfreeze, nil
}
