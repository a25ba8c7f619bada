package gossip

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"

	"xce/fsm/model"
)

const waitTimeout = 30 * time.Second

func config(name string, incarnation uint64, seeds ...string) Config {
	role := model.RoleWorker
	if name[0] == 'c' {
		role = model.RoleController
	}
	return Config{
		Name: name, Bind: "127.0.0.1:0", Key: bytes.Repeat([]byte{7}, 32),
		Self:  Member{Addr: name + ":7460", Role: role, Incarnation: incarnation},
		Seeds: func() []string { return seeds },
	}
}

func start(t testing.TB, config Config) *Gossip {
	t.Helper()
	g, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { crash(g) })
	return g
}

// Addr returns the gossip address that a member advertises.
func (g *Gossip) Addr() string { return g.list.LocalNode().Address() }

// crash stops a member without telling the others.
func crash(g *Gossip) {
	g.stop()
	_ = g.list.Shutdown()
}

func expect(t *testing.T, events <-chan Event, name string, incarnation uint64, left bool) {
	t.Helper()
	select {
	case event := <-events:
		if event.Name != name || event.Incarnation != incarnation || event.Left != left {
			t.Fatalf("got %+v, want %s, incarnation %d, left %v", event, name, incarnation, left)
		}
	case <-time.After(waitTimeout):
		t.Fatalf("no event for %s", name)
	}
}

func TestJoinLeaveAndReturn(t *testing.T) {
	t.Parallel()
	c := start(t, config("c", 1))
	w := start(t, config("w", 1, c.Addr()))
	expect(t, c.Events(), "w", 1, false)
	expect(t, w.Events(), "c", 1, false)
	if got, want := w.Controllers(), []Member{{"c", "c:7460", model.RoleController, 1}}; !slices.Equal(got, want) {
		t.Errorf("controllers are %v, want %v", got, want)
	}

	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	expect(t, c.Events(), "w", 1, true)
	if _, alive := c.Member("w"); alive {
		t.Error("w is still a member")
	}

	again := config("w", 2, c.Addr())
	again.Bind = w.Addr()
	start(t, again)
	expect(t, c.Events(), "w", 2, false)
}

func TestQuickRestartIsNoticed(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(again *Config){
		"in place":          func(*Config) {},
		"without seeds":     func(again *Config) { again.Seeds = nil },
		"at a new address ": func(again *Config) { again.Bind = "127.0.0.1:0" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := start(t, config("c", 1))
			w := start(t, config("w", 1, c.Addr()))
			expect(t, c.Events(), "w", 1, false)
			crash(w)
			again := config("w", 2, c.Addr())
			again.Bind = w.Addr()
			change(&again)
			start(t, again)
			expect(t, c.Events(), "w", 2, false)
		})
	}
}

func TestSeedsAreTriedAgain(t *testing.T) {
	t.Parallel()
	c := start(t, config("c", 1))
	var asked atomic.Int32
	late := config("w", 1)
	late.Seeds = func() []string {
		if asked.Add(1) == 1 {
			return nil
		}
		return []string{c.Addr()}
	}
	start(t, late)
	expect(t, c.Events(), "w", 1, false)
}

func TestAnotherKeyIsRefused(t *testing.T) {
	t.Parallel()
	c := start(t, config("c", 1))
	outsider := config("w", 1)
	outsider.Key = bytes.Repeat([]byte{8}, 32)
	if _, err := start(t, outsider).list.Join([]string{c.Addr()}); err == nil {
		t.Error("joined with the wrong key")
	}
	if _, alive := c.Member("w"); alive {
		t.Error("the stranger is a member")
	}
}

func TestChangeOfKeyShutsOutTheOldOne(t *testing.T) {
	t.Parallel()
	c, w := start(t, config("c", 1)), start(t, config("w", 1))
	for _, g := range []*Gossip{c, w} {
		if err := g.UseKey(bytes.Repeat([]byte{8}, 32)); err != nil {
			t.Fatal(err)
		}
		if _, err := w.list.Join([]string{c.Addr()}); (err == nil) != (g == w) {
			t.Errorf("once %s has the new key: %v", g.members.self, err)
		}
	}
}

func TestBadConfig(t *testing.T) {
	t.Parallel()
	taken := start(t, config("c", 1)).Addr()
	for want, change := range map[string]func(*Config){
		"address already in use": func(c *Config) { c.Bind = taken },
		"key":                    func(c *Config) { c.Key = nil },
		"--advertise":            func(c *Config) { c.Advertise = "0.0.0.0:7461" },
		"too long":               func(c *Config) { c.Self.Addr = strings.Repeat("a", 600) },
	} {
		bad := config("w", 1)
		change(&bad)
		if _, err := Start(bad); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word on %q", err, want)
		}
	}
}

func TestNewerMemberIsSeen(t *testing.T) {
	meta, err := model.Encoding().Marshal(struct {
		Member
		Rack string
	}{Member{Name: "w"}, "r1"})
	hooks := delegate{members: newMemberTable("self")}
	hooks.NotifyJoin(&memberlist.Node{Meta: meta})
	if _, seen := hooks.members.member("w"); !seen {
		t.Errorf("a field that is not known hid the member (%v)", err)
	}
}

func TestUnreadEventsKeepOnlyTheLatest(t *testing.T) {
	r := newMemberTable("self")
	for incarnation := range uint64(1000) {
		r.update(entry{Member{Name: "a", Incarnation: incarnation}, "a:1"}, true)
		r.update(entry{Member{Name: "b", Incarnation: incarnation}, "b:1"}, incarnation%2 == 0)
	}
	// The death of an address that a member has moved from causes no event.
	r.update(entry{Member{Name: "a", Incarnation: 1000}, "a:2"}, true)
	r.update(entry{Member{Name: "a", Incarnation: 999}, "a:1"}, false)
	if len(r.order) != 2 || r.aliveAt("a:1") || !r.aliveAt("a:2") {
		t.Fatalf("unread: %v; addresses: %v", r.order, r.addresses)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go r.deliver(ctx)
	expect(t, r.events, "a", 1000, false)
	expect(t, r.events, "b", 998, true)
}
