package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/api"
	"xce/agent/config"
	"xce/agent/datadir"
	"xce/agent/pki"
	"xce/agent/server/expect"
	"xce/agent/wire"
	"xce/fsm/model"
)

// freeAddress returns a port on a random loopback address, so that no other test takes it.
func freeAddress() string {
	return fmt.Sprintf("127.%d.%d.%d:17460", 1+rand.N(250), rand.N(250), 1+rand.N(250))
}

// newConfig is for a node with no slots, which needs no supervisor.
func newConfig(t *testing.T, name string) config.Config {
	dir, err := os.MkdirTemp("", "xce") // t.TempDir may be too long for a socket
	expect.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return config.Config{Name: name, Bind: freeAddress(), DataDir: filepath.Join(dir, "data"), Socket: filepath.Join(dir, "run/socket")}
}

type running struct {
	config.Config
	*api.Client
	t    *testing.T
	stop func()
}

func start(t *testing.T, conf config.Config) *running {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- Run(ctx, conf, hclog.NewNullLogger()) }()
	client, err := api.NewClient(conf.Socket, "")
	expect.NoError(t, err)
	a := &running{conf, client, t, sync.OnceFunc(func() {
		client.Close()
		cancel()
		expect.NoError(t, <-done)
	})}
	t.Cleanup(a.stop)
	expect.Eventually(t, "the socket opens", func() bool {
		conn, err := net.Dial("unix", conf.Socket)
		return err == nil && conn.Close() == nil || len(done) > 0
	})
	return a
}

func refusal(t *testing.T, conf config.Config) error {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	return Run(ctx, conf, hclog.NewNullLogger())
}

func (a *running) token(role model.Role) string {
	token, err := api.TokenCreate.Call(a.t.Context(), a.Client, api.TokenRequest{Role: role})
	expect.NoError(a.t, err)
	return token.Token
}

func (a *running) joinerConfig(name string, role model.Role) config.Config {
	conf := newConfig(a.t, name)
	conf.Join, conf.Token = []string{a.Bind}, a.token(role)
	return conf
}

func (a *running) join(to *running, role model.Role) error {
	_, err := api.ClusterJoin.Call(a.t.Context(), a.Client, api.JoinRequest{Addresses: []string{to.Bind}, Token: to.token(role)})
	return err
}

// sees waits until the agent reports these voters.
func (a *running) sees(voters ...*running) {
	a.t.Helper()
	var want []api.Controller
	for _, voter := range voters {
		want = append(want, api.Controller{Name: voter.Name, Address: voter.Bind, Voter: true, Alive: true, Version: wire.Version()})
	}
	expect.Eventually(a.t, fmt.Sprint(a.Name, " sees ", want), func() bool {
		status, err := api.ClusterStatus.Try(a.t.Context(), a.Client, api.None{})
		return err == nil && fmt.Sprint(status.Controllers) == fmt.Sprint(want)
	})
}

func (a *running) record() datadir.Record {
	var record datadir.Record
	data, err := os.ReadFile(filepath.Join(a.DataDir, datadir.RecordFile))
	expect.NoError(a.t, cmp.Or(err, json.Unmarshal(data, &record)))
	return record
}

func TestRestartedItIsTheSameNode(t *testing.T) {
	t.Parallel()
	first := start(t, newConfig(t, "c1"))
	first.sees(first)
	second := first.Config
	second.Socket += "2"
	expect.ErrorLine(t, refusal(t, second), "in use by another agent")
	first.stop()

	second.Name = "c2"
	expect.ErrorLine(t, refusal(t, second), "belongs to the node c1")
	second.Name, second.Bind = "", ""
	again := start(t, second)
	again.sees(first)
	if info, err := os.Stat(filepath.Join(again.DataDir, datadir.RecordFile)); err != nil || info.Mode() != 0o600 || again.record().Incarnation != 2 {
		t.Errorf("the record is %v, %v, of incarnation %d", info.Mode(), err, again.record().Incarnation)
	}
}

func TestTheCertificateNamesTheDashboard(t *testing.T) {
	t.Parallel()
	conf := newConfig(t, "c1")
	conf.HTTP.Addr, conf.HTTP.URL = freeAddress(), &url.URL{Scheme: "https", Host: "xce.example.org:8443"}
	c1 := start(t, conf)
	c1.sees(c1)
	identity, err := c1.record().Credentials.Identity()
	expect.NoError(t, err)
	for _, host := range []string{netip.MustParseAddrPort(conf.HTTP.Addr).Addr().String(), "xce.example.org", "c1"} {
		expect.NoError(t, identity.Certificate().Leaf.VerifyHostname(host))
	}
}

func TestRefusedFirstStartLeavesNothing(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	token := c1.token(model.RoleWorker)
	other, err := pki.NewCluster("other")
	expect.NoError(t, err)
	stranger, err := other.Identity()
	expect.NoError(t, err)
	busy := netip.MustParseAddrPort(freeAddress())
	packets, err := net.ListenPacket("udp", gossipAddress(busy.String()))
	expect.NoError(t, err)
	defer packets.Close()

	for words, spoil := range map[string]func(*config.Config){
		"cannot listen":           func(c *config.Config) { c.Bind = c1.Bind },
		"cannot gossip":           func(c *config.Config) { c.Bind = busy.String() },
		"is in use by another":    func(c *config.Config) { c.Socket = c1.Socket },
		"cannot write":            func(c *config.Config) { c.DataDir = filepath.Join(c1.DataDir, datadir.RecordFile, "data") },
		"shorter --socket":        func(c *config.Config) { c.Socket += strings.Repeat("x", 100) },
		"--join needs --token":    func(c *config.Config) { c.Token = "" },
		"--token needs --join":    func(c *config.Config) { c.Join = nil },
		"cut short":               func(c *config.Config) { c.Token = token[:60] },
		"belongs to another node": func(c *config.Config) { c.Name = "c1" },
		"another cluster": func(c *config.Config) {
			c.Token = stranger.Authority.Sign(pki.Token{Role: model.RoleWorker, Expires: time.Now().Add(time.Hour)})
		},
	} {
		conf := newConfig(t, "w1")
		conf.Join, conf.Token = []string{c1.Bind}, token
		parent := filepath.Dir(conf.DataDir)
		spoil(&conf)
		expect.ErrorLine(t, refusal(t, conf), words)
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Errorf("%s: it left %v", words, left)
		}
	}
}

func TestUnreadableDataIsRefusedAndKept(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	c1.sees(c1)
	c1.stop()
	path, log := filepath.Join(c1.DataDir, datadir.RecordFile), filepath.Join(c1.DataDir, datadir.RaftDir)
	good, err := os.ReadFile(path)
	expect.NoError(t, err)
	for text, words := range map[string]string{
		string(good[:len(good)/2]):                                     "is damaged",
		strings.Replace(string(good), `"c1"`, `"c2"`, 1):               "is damaged",
		strings.Replace(string(good), `"format": 1`, `"format": 2`, 1): "upgrade xce",
	} {
		expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		expect.ErrorLine(t, refusal(t, c1.Config), words)
	}
	expect.NoError(t, os.Remove(path))
	expect.ErrorLine(t, refusal(t, c1.Config), "but no node.json")
	expect.NoError(t, os.WriteFile(path, good, 0o600))
	expect.NoError(t, os.Rename(log, log+".aside"))
	expect.ErrorLine(t, refusal(t, c1.Config), "raft is missing")
	expect.NoError(t, os.Rename(log+".aside", log))
	start(t, c1.Config).sees(c1)
}

func TestJoinAndLeave(t *testing.T) {
	t.Parallel()
	c1, c2, busy := start(t, newConfig(t, "c1")), start(t, newConfig(t, "c2")), start(t, newConfig(t, "c3"))
	_, err := api.JobSubmit.Call(t.Context(), busy.Client, api.SubmitRequest{Command: api.Command{Args: []string{"true"}, Dir: "/"}})
	expect.NoError(t, err)
	expect.ErrorLine(t, busy.join(c1, model.RoleWorker), "holds jobs")

	for range 2 {
		expect.NoError(t, c2.join(c1, model.RoleController))
	}
	c2.sees(c1, c2)
	expect.ErrorLine(t, c2.join(c1, model.RoleWorker), "controller of that cluster already")
	expect.ErrorLine(t, c1.join(busy, model.RoleWorker), "with other nodes")

	_, err = api.ClusterLeave.Call(t.Context(), c1.Client, api.LeaveRequest{})
	expect.NoError(t, err)
	c1.sees(c1)
	c2.sees(c2)
	_, err = api.ClusterLeave.Call(t.Context(), c2.Client, api.LeaveRequest{Force: true})
	expect.ErrorLine(t, err, "last controller")
}

func TestJoinWaitsForTheController(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	conf := c1.joinerConfig("c2", model.RoleController)
	c1.stop()
	c2 := start(t, conf)
	expect.Eventually(t, "it says why it waits", func() bool {
		_, err := api.ClusterStatus.Try(t.Context(), c2.Client, api.None{})
		return strings.Contains(err.Error(), "still trying to join")
	})
	c2.sees(start(t, c1.Config), c2)
}

func TestRemovedNodeStaysUpAndJoinsAfresh(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	remove := func() {
		_, err := api.ClusterRemove.Call(t.Context(), c1.Client, api.RemoveRequest{Name: "c2"})
		expect.NoError(t, err)
	}
	c2 := start(t, c1.joinerConfig("c2", model.RoleController))
	c2.sees(c1, c2)
	remove()
	expect.Eventually(t, "it has given up its secrets", func() bool { return c2.record().Credentials == nil })
	_, err := api.ClusterStatus.Call(t.Context(), c2.Client, api.None{})
	expect.ErrorLine(t, err, "has been removed")
	expect.NoError(t, c2.join(c1, model.RoleWorker))
	c2.sees(c1)

	c2.stop()
	remove()
	start(t, c2.Config).sees(c1, c2)
}

func TestANodeAndItsCopyCannotBothRun(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	w1 := start(t, c1.joinerConfig("w1", model.RoleWorker))
	w1.sees(c1)
	w1.stop()
	clone := newConfig(t, "")
	expect.NoError(t, os.CopyFS(clone.DataDir, os.DirFS(w1.DataDir)))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	ended := make(chan error)
	for _, conf := range []config.Config{w1.Config, clone} {
		go func() { ended <- Run(ctx, conf, hclog.NewNullLogger()) }()
		w1.sees(c1)
	}
	expect.ErrorLine(t, <-ended, "this data directory is a copy")
	cancel()
	<-ended
}

func TestARecoveryThatWasCutShortIsFinished(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	c2 := start(t, c1.joinerConfig("c2", model.RoleController))
	c2.sees(c1, c2)
	c2.stop()
	c1.stop()
	recovery, err := Recover(c1.DataDir, true)
	expect.NoError(t, err)
	dir := &datadir.Dir{Path: c1.DataDir}
	// Undo none of the recovery's renames, then one, then both.
	undo := [][2]string{{dir.Join(datadir.RaftDir), dir.Join(datadir.RecoveredDir)}, {recovery.OldLog, dir.Join(datadir.RaftDir)}}
	for undone := range len(undo) + 1 {
		for _, rename := range undo[:undone] {
			expect.NoError(t, os.Rename(rename[0], rename[1]))
		}
		dir.Stage(c1.record())
		expect.NoError(t, dir.Update(func(r *datadir.Record) { r.OldLog = filepath.Base(recovery.OldLog) }))
		c1 = start(t, c1.Config)
		c1.sees(c1)
		c1.stop()
		if c1.record().OldLog != "" || !dir.Has(filepath.Base(recovery.OldLog)) {
			t.Errorf("with %d renames left, the old log was not put aside", undone)
		}
	}
}

func TestNodesFindControllersThatHaveMoved(t *testing.T) {
	t.Parallel()
	c1 := start(t, newConfig(t, "c1"))
	w1, c2 := start(t, c1.joinerConfig("w1", model.RoleWorker)), start(t, c1.joinerConfig("c2", model.RoleController))
	w1.sees(c1, c2)
	c1.stop()
	c2.stop()
	c1.Bind, c2.Bind = freeAddress(), freeAddress()
	c1, c2 = start(t, c1.Config), start(t, c2.Config)
	w1.sees(c1, c2)
}
