// Package rig runs real xce agents on this machine, for tests and for the demo.
//
//	c := rig.New(t)
//	c1, w1 := c.Controller("c1"), c.Worker("w1", "--slots", "2")
//	id := c1.Submit("sleep", "600")
//	c1.AwaitState(id, model.Runs)
//	w1.Kill()
//
// Whatever goes wrong is fatal to t. A subtest that shares a cluster takes its
// own handle with node.For(t).
package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Patience bounds every wait. It is long, since it runs out only in a failure.
const Patience = 90 * time.Second

// T is the part of testing.TB that a rig needs.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Cluster is a set of agents and a folder. Both are gone after t's clean-up.
type Cluster struct {
	Dir  string // holds everything
	Work string // where commands, and so jobs, run; every user may write there

	t     T
	mu    sync.Mutex
	nodes []*Node
	last  []func() // see afterClose
}

// New returns a cluster that has no nodes yet.
func New(t T) *Cluster {
	t.Helper()
	Binary(t)
	dir, err := openTempDir("xce-")
	must(t, err)
	c := &Cluster{Dir: dir, Work: filepath.Join(dir, "work"), t: t}
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	t.Cleanup(c.dismantle)
	t.Cleanup(c.close)
	t.Cleanup(c.verify)
	must(t, os.Mkdir(c.Work, 0o777))
	must(t, os.Chmod(c.Work, 0o777|os.ModeSticky))
	return c
}

// Controller starts a controller, with no slots unless flags give it some, and
// waits until it votes. The first one founds the cluster.
func (c *Cluster) Controller(name string, flags ...string) *Node {
	c.t.Helper()
	return c.Add(Spec{Name: name, Flags: flags})
}

// Controllers starts c1, c2 and so on.
func (c *Cluster) Controllers(count int, flags ...string) (nodes []*Node) {
	c.t.Helper()
	for i := range count {
		nodes = append(nodes, c.Controller("c"+strconv.Itoa(i+1), flags...))
	}
	return nodes
}

// Worker starts a worker, with four slots unless flags say otherwise, and waits
// until it is OK.
func (c *Cluster) Worker(name string, flags ...string) *Node {
	c.t.Helper()
	return c.Add(Spec{Name: name, Worker: true, Flags: flags})
}

// Add starts a node, joins it to the others, and waits until it has its role.
func (c *Cluster) Add(spec Spec) *Node {
	c.t.Helper()
	n := c.Prepare(spec)
	if sponsor := c.runningController(); sponsor != nil {
		role := "controller"
		if spec.Worker {
			role = "worker"
		}
		n.Flags = append(n.Flags, "--join", sponsor.Addr, "--token", sponsor.Token(role))
	}
	n.Start()
	n.AwaitReady()
	return n
}

// Nodes returns every node, running or not, in the order of their making.
func (c *Cluster) Nodes() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.nodes)
}

// Node finds a node by name.
func (c *Cluster) Node(name string) *Node {
	c.t.Helper()
	for _, n := range slices.Backward(c.Nodes()) {
		if n.Name == name {
			return n
		}
	}
	c.t.Fatalf("there is no node %q", name)
	return nil
}

// Leader asks the first running controller which node leads.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	if n := c.runningController(); n != nil {
		return c.Node(n.Status().Leader)
	}
	c.t.Fatalf("no controller is running")
	return nil
}

func (c *Cluster) runningController() *Node {
	for _, n := range c.Nodes() {
		if !n.Worker && n.Running() && !n.process.paused.Load() {
			return n
		}
	}
	return nil
}

// Address reserves a loopback address, as HOST:PORT. All of the host's ports
// are the caller's: an abstract socket keeps other rigs off it, in any process.
func (c *Cluster) Address() string {
	c.t.Helper()
	var err error
	for range 100 {
		host := fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254))
		var claim net.Listener
		if claim, err = net.Listen("unix", "@xce-rig-"+host); err == nil {
			c.t.Cleanup(func() { claim.Close() })
			return host + ":17460"
		}
	}
	c.t.Fatalf("reserving an address: %v", err)
	return ""
}

func (c *Cluster) close() {
	nodes := c.Nodes()
	for _, n := range nodes {
		n.Kill() // first, or an agent would replace its supervisor
	}
	for _, n := range nodes {
		if log := n.Log(); c.t.Failed() && log != "" {
			c.t.Logf("the log of %s ends:\n%s", n.Name, log[max(0, len(log)-6000):])
		}
		defer n.StopSupervisor() // deferred, so that a fatal one does not spare the rest
	}
}

// afterClose has something that nodes use removed once they have gone.
func (c *Cluster) afterClose(remove func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = append(c.last, remove)
}

func (c *Cluster) dismantle() {
	for _, remove := range c.last {
		defer remove() // deferred, so that a fatal one does not spare the rest
	}
}

// folder makes a new one in Dir, which every user may enter.
func (c *Cluster) folder(prefix string) string {
	c.t.Helper()
	dir, err := os.MkdirTemp(c.Dir, prefix)
	must(c.t, err)
	must(c.t, os.Chmod(dir, 0o755))
	return dir
}

// Eventually waits until condition holds. What says what is awaited.
func Eventually(t T, what string, condition func() bool) {
	t.Helper()
	if !poll(condition) {
		t.Fatalf("waited %v for %s", Patience, what)
	}
}

func poll(condition func() bool) bool {
	for began := time.Now(); !condition(); time.Sleep(min(10*time.Millisecond+time.Since(began)/8, time.Second/2)) {
		if time.Since(began) > Patience {
			return false
		}
	}
	return true
}

func must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
