package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"xce/agent/api"
	"xce/fsm/model"
)

// Spec describes a node. A change to it takes effect at the next Start.
type Spec struct {
	Name   string
	Worker bool     // otherwise a controller
	Addr   string   // HOST:PORT to bind; by default a loopback address of its own
	Flags  []string // for xce agent; they win over the rig's
	Prefix []string // runs the agent, and must exec it: ip netns exec NAME
	UID    int      // runs the agent as another user, which takes root

	DefaultSlots bool // leaves their number to the agent
}

// Node is one agent, and a Client of its socket.
type Node struct {
	*Spec
	Client
	DataDir, Socket string

	logFile string
	process *process
}

type process struct {
	paused atomic.Bool

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

// Prepare makes a node's folder, and does not start it. Unless its flags say
// --join, it will be a cluster of one.
func (c *Cluster) Prepare(spec Spec) *Node {
	c.t.Helper()
	if spec.Addr == "" {
		spec.Addr = c.Address()
	}
	spec.Flags = slices.Clone(spec.Flags)
	home := c.folder(spec.Name + "-")
	if spec.UID != 0 {
		must(c.t, os.Chown(home, spec.UID, spec.UID))
	}
	n := &Node{
		Spec: &spec, process: &process{exited: make(chan struct{})},
		DataDir: filepath.Join(home, "data"), Socket: filepath.Join(home, "sock"), logFile: filepath.Join(home, "log"),
	}
	if i := slices.Index(spec.Flags, "--data-dir"); i >= 0 {
		n.DataDir = spec.Flags[i+1]
	}
	close(n.process.exited)
	n.Client = Client{t: c.t, dir: c.Work, env: []string{"XCE_ADDR=" + n.Socket}}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes = append(c.nodes, n)
	return n
}

// For returns a handle on the same agent whose failures go to t.
func (n *Node) For(t T) *Node {
	handle := *n
	handle.t = t
	return &handle
}

// Args returns the arguments that Start gives to xce.
func (n *Node) Args() []string {
	args := []string{"agent", "--name", n.Name, "--bind", n.Addr, "--data-dir", n.DataDir, "--socket", n.Socket}
	switch {
	case n.DefaultSlots:
	case n.Worker:
		args = append(args, "--slots", "4")
	default:
		args = append(args, "--slots", "0")
	}
	return append(args, n.Flags...)
}

// Start runs the agent, and waits only until its socket answers or it exits.
func (n *Node) Start() {
	n.t.Helper()
	if n.Running() {
		n.t.Fatalf("%s is running already", n.Name)
	}
	log, err := os.OpenFile(n.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	must(n.t, err)
	defer log.Close()
	cmd := command(slices.Concat(n.Prefix, asUser(n.UID), []string{Binary(n.t)}, n.Args()))
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	must(n.t, cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Wait reports the status
		close(exited)
	}()
	n.process.mu.Lock()
	n.process.cmd, n.process.exited = cmd, exited
	n.process.mu.Unlock()
	n.process.paused.Store(false)
	Eventually(n.t, "the socket of "+n.Name, func() bool { return listener(n.Socket) == cmd.Process.Pid || !n.Running() })
}

// AwaitReady waits until the node votes, if it is a controller, and is OK, if it has slots.
func (n *Node) AwaitReady() {
	n.t.Helper()
	hasSlots, args := n.DefaultSlots, n.Args()
	for i, arg := range args[1:] {
		if args[i] == "--slots" {
			hasSlots = arg != "0"
		}
	}
	Eventually(n.t, n.Name+" to be ready", func() bool {
		if !n.Running() {
			n.t.Fatalf("%s has exited:\n%s", n.Name, n.Log())
		}
		var status api.Cluster
		var worker api.Worker
		votes := func(c api.Controller) bool { return c.Name == n.Name && c.Voter && c.Alive }
		return (n.Worker || n.try(&status, "cluster", "status") && slices.ContainsFunc(status.Controllers, votes)) &&
			(!hasSlots || n.try(&worker, "worker", "show", n.Name) && worker.State == model.WorkerOK)
	})
}

// Kill sends SIGKILL to the agent, and waits for its end. Its tasks run on.
func (n *Node) Kill() {
	n.signal(syscall.SIGKILL)
	_, exited := n.process.current()
	<-exited
}

// Stop sends SIGTERM to the agent, which must exit with 0. Its tasks run on.
func (n *Node) Stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	n.Unpause()
	if status := n.Wait(); status != 0 {
		n.t.Fatalf("%s exited with %d after SIGTERM", n.Name, status)
	}
}

// Wait waits for the agent to exit, and returns its status.
func (n *Node) Wait() int {
	n.t.Helper()
	Eventually(n.t, n.Name+" to exit", func() bool { return !n.Running() })
	cmd, _ := n.process.current()
	return cmd.ProcessState.ExitCode()
}

// Restart is Kill and Start.
func (n *Node) Restart() {
	n.t.Helper()
	n.Kill()
	n.Start()
}

// Pause freezes the agent, but not its supervisor or its tasks.
func (n *Node) Pause() {
	n.process.paused.Store(true)
	n.signal(syscall.SIGSTOP)
}

// Unpause undoes Pause.
func (n *Node) Unpause() {
	n.signal(syscall.SIGCONT)
	n.process.paused.Store(false)
}

// Running reports whether the agent's process exists.
func (n *Node) Running() bool {
	_, exited := n.process.current()
	select {
	case <-exited:
		return false
	default:
		return true
	}
}

// PID returns the process id of the agent's latest run.
func (n *Node) PID() int {
	cmd, _ := n.process.current()
	return cmd.Process.Pid
}

// Log returns what the agent has written, over all its runs.
func (n *Node) Log() string {
	text, _ := os.ReadFile(n.logFile) // there is none before the first run
	return string(text)
}

// SupervisorPID returns the process id of the node's supervisor, or 0.
func (n *Node) SupervisorPID() int {
	return findProcess("\x00supervisor\x00" + filepath.Join(n.DataDir, "worker"))
}

// StopSupervisor has the supervisor kill its tasks and exit. An agent that is
// running will start another.
func (n *Node) StopSupervisor() {
	n.t.Helper()
	if pid := n.SupervisorPID(); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGTERM) // it may have gone by itself
		_ = syscall.Kill(pid, syscall.SIGCONT)
		Eventually(n.t, "the supervisor of "+n.Name+" to exit", func() bool { return !Alive(pid) })
	}
}

func (n *Node) signal(signal syscall.Signal) {
	if cmd, _ := n.process.current(); cmd != nil {
		_ = cmd.Process.Signal(signal) // fails only once it has exited
	}
}

func (p *process) current() (*exec.Cmd, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cmd, p.exited
}
