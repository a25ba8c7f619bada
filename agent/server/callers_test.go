package server

import (
	"crypto/tls"
	"errors"
	"io"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/listen"
	"xce/fsm/model"
)

var (
	asRoot = &internode.ForwardedIdentity{Name: "root", Owner: true}
	asAnn  = &internode.ForwardedIdentity{Name: "ann", UID: 1000, GID: 1000}
)

func TestCallersAreNamedThroughAnyNode(t *testing.T) {
	c1 := foundPeer(t)
	c2 := c1.add("c2", model.RoleController)
	w1 := c2.add("w1", model.RoleWorker)
	me, err := user.Current()
	expect.NoError(t, err)
	root := os.Geteuid() == 0
	credential, err := api.TokenCreate.Call(t.Context(), c2.local(), api.TokenRequest{Role: model.RoleClient})
	expect.NoError(t, err)

	for client, want := range map[*api.Client]api.User{
		c1.local():                         {Admin: true},
		c2.local():                         {Admin: true},
		w1.local():                         {Confined: root},
		c1.dial(c1.Addr, credential.Token): {Admin: root},
		c2.dial(c2.Addr, credential.Token): {Admin: root},
	} {
		want.Name, want.UID = me.Username, uint32(os.Geteuid())
		if got, err := api.WhoAmI.Call(t.Context(), client, api.None{}); err != nil || got != want {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestWorkerSpeaksOnlyForItself(t *testing.T) {
	c1 := foundPeer(t)
	w1, _ := c1.add("w1", model.RoleWorker), c1.add("w2", model.RoleWorker)
	_, err := callAs(w1, nil, internode.WorkerSync, model.SyncRequest{Worker: "w2"})
	expect.Refusal(t, err, model.Forbidden, "only for itself")
	_, err = callAs(w1, asRoot, api.WorkerDrain, api.DrainRequest{Name: "w2"})
	expect.Refusal(t, err, model.Forbidden, "trust_worker_root")
	_, err = callAs(w1, &internode.ForwardedIdentity{Name: "ann", UID: 1000, Owner: true}, api.WorkerResume, api.NameRequest{Name: "w2"})
	expect.Refusal(t, err, model.Forbidden, "another worker")
	_, err = callAs(w1, asRoot, api.ClusterLeave, api.LeaveRequest{})
	expect.Refusal(t, err, model.Forbidden, "only through its socket")
	_, err = callAs(w1, &internode.ForwardedIdentity{Name: strings.Repeat("a", auth.MaxUserName+1)}, api.WhoAmI, api.None{})
	expect.Refusal(t, err, model.Invalid, "malformed")
}

func TestOnlyPresentControllersSpeakRaft(t *testing.T) {
	c1 := foundPeer(t)
	w1, c2 := c1.add("w1", model.RoleWorker), c1.add("c2", model.RoleController)
	_, err := api.ClusterRemove.Call(t.Context(), c1.local(), api.RemoveRequest{Name: "c2"})
	expect.NoError(t, err)

	for name, config := range map[string]*tls.Config{
		"a worker":             w1.Identity.ClientTLS(pki.Want{}),
		"a client":             c1.Identity.Pin.ClientTLS(pki.Want{}),
		"a removed controller": c2.Identity.ClientTLS(pki.Want{}),
	} {
		config.NextProtos = []string{listen.RaftProtocol}
		conn, err := tls.Dial("tcp", c1.Addr, config)
		expect.NoError(t, err)
		// Raft would wait for a request.
		expect.NoError(t, conn.SetReadDeadline(time.Now().Add(30*time.Second)))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("%s was not turned away: %v", name, err)
		}
		_ = conn.Close()
	}
	for _, target := range []*peer{w1, c2} {
		if _, err := c1.port.DialRaft(t.Context(), target.Identity.Name, target.Addr); err == nil {
			t.Errorf("Raft connected to %s", target.Identity.Name)
		}
	}
}

func TestTokensOpenOnlyWhatTheyAreFor(t *testing.T) {
	c1 := foundPeer(t)
	forged, err := pki.ParseToken(c1.token(model.RoleWorker, "", time.Hour))
	expect.NoError(t, err)
	forged.Role = model.RoleController

	_, err = c1.tryAdmit("n", forged.Text(), pki.NewKey())
	expect.Refusal(t, err, model.Unauthenticated, "not one that this cluster made")
	_, err = c1.tryAdmit("n", c1.token(model.RoleWorker, "", -time.Second), pki.NewKey())
	expect.Refusal(t, err, model.Unauthenticated, "expired")
	_, err = c1.tryAdmit("n", c1.token(model.RoleClient, "root", time.Hour), pki.NewKey())
	expect.Refusal(t, err, model.Forbidden, "admits no node")
	if c1.Node.FSM().View().Node("n") != nil {
		t.Error("a refused node was enrolled")
	}

	status := func(token string) error {
		_, err := api.ClusterStatus.Call(t.Context(), c1.dial(c1.Addr, token), api.None{})
		return err
	}
	expect.Refusal(t, status(c1.token(model.RoleController, "", time.Hour)), model.Forbidden, "--role client")
	expect.Refusal(t, status(c1.token(model.RoleClient, "root", -time.Second)), model.Unauthenticated, "expired")
	for _, name := range []string{"no-such-user", "0", "--help"} {
		expect.Refusal(t, status(c1.token(model.RoleClient, name, time.Hour)), model.Unauthenticated, "not a user")
	}
}

func TestUsersMakeTokensOnlyForThemselves(t *testing.T) {
	c1 := foundPeer(t)
	nobody, err := c1.Auth.Users.ByName("nobody")
	expect.NoError(t, err)
	token, err := callAs(c1, &nobody, api.TokenCreate, api.TokenRequest{Role: model.RoleClient})
	expect.NoError(t, err)
	if left := time.Until(token.Expires); left < 29*24*time.Hour || len(token.Warnings) != 1 {
		t.Errorf("it has %v left, and the warnings %q", left, token.Warnings)
	}
	_, err = api.TokenCreate.Call(t.Context(), c1.dial(c1.Addr, token.Token), api.TokenRequest{Role: model.RoleClient})
	expect.Refusal(t, err, model.Forbidden, "run this on a controller")
	for _, request := range []api.TokenRequest{{Role: model.RoleClient, User: "root"}, {Role: model.RoleWorker}} {
		_, err = callAs(c1, &nobody, api.TokenCreate, request)
		expect.Refusal(t, err, model.Forbidden, "only an admin")
	}
}
