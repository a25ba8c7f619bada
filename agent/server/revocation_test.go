package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/listen"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestLongPollsEndWithTheirCredentials(t *testing.T) {
	c1 := foundPeer(t)
	w1 := c1.add("w1", model.RoleWorker)
	forEver, held := api.Endpoint[api.None, api.None]{Path: "/v1/test/for-ever", Effect: api.Waits}, make(chan struct{}, 8)
	credentials, err := c1.tryAdmit("w2", c1.token(model.RoleWorker, "", time.Hour), pki.NewKey())
	expect.NoError(t, err)
	other, err := credentials.Identity()
	expect.NoError(t, err)
	r := rpc.Request{Route: rpc.Route{Allowed: auth.Users, Effect: api.Waits, Handle: func(ctx context.Context, _ *rpc.Call, _ wire.Message) (any, error) {
		held <- struct{}{}
		<-ctx.Done()
		return api.None{}, nil
	}}}
	r.Message, err = wire.Encode(forEver.Path, api.None{})
	expect.NoError(t, err)
	token, err := pki.ParseToken(c1.token(model.RoleClient, "root", time.Hour))
	expect.NoError(t, err)
	inSession := *asAnn
	inSession.Session = &internode.Session{Via: other.Peer, Began: time.Now()}

	for _, test := range []struct {
		peer      pki.Peer
		Forwarded *internode.ForwardedIdentity
		token     *pki.Token
		end       state.Command
		kind      model.Kind
	}{
		{w1.Identity.Peer, asAnn, nil, &state.Remove{Name: "w1"}, model.Removed},
		{c1.Identity.Peer, nil, &token, &state.RevokeTokens{ID: token.ID.String()}, model.Unauthenticated},
		{c1.Identity.Peer, &inSession, nil, &state.RevokeTokens{User: "ann"}, model.Unauthenticated},
	} {
		r.Peer, r.Forwarded, r.Token = test.peer, test.Forwarded, test.token
		answered := make(chan wire.Answer)
		go func() { answered <- c1.HandleAsLeader(t.Context(), c1.Leadership(), r) }()
		select {
		case <-held:
		case early := <-answered:
			t.Fatal(early.Err())
		}
		_, err := c1.Leadership().Propose(t.Context(), test.end)
		expect.NoError(t, err)
		expect.Refusal(t, (<-answered).Err(), test.kind, "")
	}
}

func TestCallsUnderWayEndWithTheirToken(t *testing.T) {
	c1 := foundPeer(t)
	message, err := wire.Encode(api.WhoAmI.Path, api.None{})
	expect.NoError(t, err)
	for _, effect := range []api.Effect{api.Reads, api.Changes} {
		token, err := pki.ParseToken(c1.token(model.RoleClient, "root", time.Hour))
		expect.NoError(t, err)
		late := rpc.Route{Allowed: auth.Users, Effect: effect, Handle: func(ctx context.Context, c *rpc.Call, _ wire.Message) (_ any, err error) {
			if c1.propose(&state.RevokeTokens{ID: token.ID.String()}); effect == api.Changes {
				_, err = c.Change(ctx, &state.AuditNote{Action: "too late"})
			}
			return api.None{}, err
		}}
		expect.Refusal(t, c1.ToLeader(t.Context(), rpc.Request{Message: message, Route: late, Credentials: auth.Credentials{Token: &token}}).Err(), model.Unauthenticated, "revoked")
	}
}

func TestRevokedTokenStaysSoWhenItsIDIsUsedAgain(t *testing.T) {
	c1 := foundPeer(t)
	token := pki.Token{ID: pki.TokenID{1}, Role: model.RoleClient, User: "root"}
	old := c1.issue(token, time.Hour)
	c1.propose(&state.RevokeTokens{ID: token.ID.String()})
	_, err := api.WhoAmI.Call(t.Context(), c1.dial(c1.Addr, c1.issue(token, 2*time.Hour)), api.None{})
	expect.NoError(t, err)
	_, err = api.WhoAmI.Call(t.Context(), c1.dial(c1.Addr, old), api.None{})
	expect.Refusal(t, err, model.Unauthenticated, "revoked")
}

func TestRemovalCutsOpenRaftConnections(t *testing.T) {
	c1 := foundPeer(t)
	c2 := c1.add("c2", model.RoleController)
	config := c2.Identity.ClientTLS(pki.Want{})
	config.NextProtos = []string{listen.RaftProtocol}
	conn, err := tls.Dial("tcp", c1.Addr, config)
	expect.NoError(t, err)
	defer conn.Close()
	_, err = api.ClusterRemove.Call(t.Context(), c1.local(), api.RemoveRequest{Name: "c2"})
	expect.NoError(t, err)
	expect.NoError(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the connection was not closed: %v", err)
	}
}

func TestRepeatedRequestGetsTheSameToken(t *testing.T) {
	c1 := foundPeer(t)
	message, err := wire.Encode(api.TokenCreate.Path, api.TokenRequest{Role: model.RoleWorker})
	expect.NoError(t, err)
	create := func() (api.Token, error) {
		return wire.Decode[api.Token](c1.ToLeader(t.Context(), rpc.Request{Message: message, Route: c1.Routes[message.Path], Credentials: auth.Credentials{Forwarded: asRoot}}))
	}
	first, err := create()
	expect.NoError(t, err)
	if again, err := create(); err != nil || again.Token != first.Token {
		t.Errorf("the repeat got %+v, %v", again, err)
	}
	_, err = callAs(c1, asRoot, api.TokenRevoke, api.RevokeRequest{ID: first.ID})
	expect.NoError(t, err)
	_, err = create()
	expect.Refusal(t, err, model.Conflict, "used before")
}
