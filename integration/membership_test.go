package integration

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

func (d desk) awaitControllers(want string) {
	d.t.Helper()
	rig.Eventually(d.t, "the controllers to be "+want, func() bool {
		var names []string
		for _, controller := range d.Status().Controllers {
			if !controller.Voter || !controller.Alive {
				return false
			}
			names = append(names, controller.Name)
		}
		slices.Sort(names)
		return strings.Join(names, " ") == want
	})
}

// loner starts a cluster of one, beside the others.
func loner(c *rig.Cluster, spec rig.Spec) *rig.Node {
	n := c.Prepare(spec)
	n.Start()
	n.AwaitReady()
	return n
}

func TestControllersJoinMoveLeaveAndAreReplaced(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1, c2 := c.Controller("c1"), c.Controller("c2")
	d := newDesk(t, c, c2)
	id := d.Submit("--hold", "true")

	c3 := loner(c, rig.Spec{Name: "c3"})
	c3.Must("join", c2.Addr, "--token", d.Token("controller"))
	d.Must("cluster", "wait", "--controllers", "3")
	d.want("the job, through the newcomer", c3.Job(id).State, model.Hold)
	w1 := c.Worker("w1")

	c3.Kill()
	c3.Addr = c.Address()
	c3.Start()
	rig.Eventually(t, "c3 at its new address", func() bool {
		return slices.ContainsFunc(d.Status().Controllers, func(seen api.Controller) bool {
			return seen.Name == "c3" && seen.Address == c3.Addr && seen.Voter && seen.Alive
		})
	})

	c1.Kill() // the founder, and the only address that the others were given
	d.Must("cluster", "remove", "c1")
	d.awaitControllers("c2 c3")
	replacement := c.Controller("c1")
	d.awaitControllers("c1 c2 c3")
	c1.Start()
	rig.Eventually(t, "the old c1 to learn of its removal", func() bool {
		return strings.Contains(c1.Run("job", "list", "--timeout", "2s").Stderr, "removed")
	})
	c1.Stop()

	leader := c.Node(d.Status().Leader)
	stays := map[bool]*rig.Node{true: c2, false: replacement}[leader != c2]
	leader.Must("cluster", "leave")
	d.at(leader).awaitControllers(leader.Name)
	d.want("jobs that left with it", len(leader.Jobs("--all")), 0)
	d = d.at(stays)
	d.want("controllers", len(d.Status().Controllers), 2)

	w1.Restart()
	d.Must("job", "release", id)
	d.wantDone(id)
}

func TestWorkersJoinMoveDrainAndLeave(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1 := c.Controller("c1")
	d := newDesk(t, c, c1)
	w1 := loner(c, rig.Spec{Name: "w1", Worker: true, Flags: []string{"--label", "rack=a"}})
	w1.Must("join", c1.Addr, "--token", d.Token("worker"))
	d.Must("cluster", "wait", "--workers", "1")
	d.want("label", d.ShowWorker("w1").Labels["rack"], "a")

	id := d.sh("echo 1 >> starts; " + untilReleased)
	d.awaitLines("starts", 1)
	supervisor := w1.SupervisorPID()
	w1.Restart() // faster than anyone can notice its absence
	d.wantDone(d.Submit("true"))
	w1.Kill()
	w1.Addr = c.Address()
	w1.Start()
	rig.Eventually(t, "w1 at its new address", func() bool { return d.ShowWorker("w1").Address == w1.Addr })
	d.AwaitWorker("w1", model.WorkerOK)
	d.want("supervisor", w1.SupervisorPID(), supervisor)

	d.Must("worker", "drain", "w1", "--reason", "new fan")
	d.want("reason", d.AwaitWorker("w1", model.Draining).Reason, "new fan")
	d.wantOneLine(1, "--force", "worker", "remove", "w1")
	d.wantOneLine(1, "no worker", "worker", "remove", "c1")
	d.at(w1).wantOneLine(1, "--force", "cluster", "leave")
	waiting := d.Submit("true")
	d.release()
	d.wantDone(id)
	d.wantFile("starts", "1\n")
	d.AwaitWorker("w1", model.Drained)
	d.want("a job while the worker is drained", d.Job(waiting).State, model.Pend)
	d.Must("worker", "resume", "w1")
	d.wantDone(waiting)

	w1.Must("cluster", "leave")
	d.want("workers after leave", len(d.Workers()), 0)
	w1.Must("join", c1.Addr, "--token", d.Token("worker"))
	lost := d.sh("echo 2 >> starts; sleep 600")
	d.awaitLines("starts", 2)
	d.Must("worker", "remove", "w1", "--force")
	d.wantExit(lost, "host-lost")
	rig.Eventually(t, "the removed worker to give up its tasks", func() bool { return w1.SupervisorPID() == 0 })
	d.at(w1).wantOneLine(1, "removed", "job", "list")
}

func TestAnAgentThatCannotStartSaysWhy(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1, w1 := c.Controller("c1"), c.Worker("w1")
	d := newDesk(t, c, c1)
	refused := func(name, text string, flags ...string) {
		t.Helper()
		n := c.Prepare(rig.Spec{Name: name, Worker: true, Flags: flags})
		d.wantOneLine(1, text, n.Args()...)
		if _, err := os.Stat(n.DataDir); err == nil && n.DataDir != c1.DataDir {
			t.Errorf("the start that was refused with %q left a data directory", text)
		}
	}
	refused("c1", "in use by another agent", "--data-dir", c1.DataDir)
	refused("w2", "address already in use", "--bind", w1.Addr)
	refused("w2", "--socket", "--socket", w1.Socket)
	refused("w1", "belongs to another node", "--join", c1.Addr, "--token", d.Token("worker"))
	d.write("file", "")
	refused("w2", "cannot write in the data directory", "--data-dir", d.path("file/data"))

	host, _, _ := net.SplitHostPort(c.Address())
	gossip, err := net.ListenPacket("udp", host+":17461")
	d.check(err)
	defer gossip.Close()
	refused("w2", "cannot gossip", "--bind", host+":17460")

	d.want("workers", len(d.Workers()), 1)
	d.want("w1's address", d.ShowWorker("w1").Address, w1.Addr)
	d.wantDone(d.Submit("true"))
	w1.Status()
}

func TestTokens(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1 := c.Controller("c1", "--slots", "1")
	other := loner(c, rig.Spec{Name: "other"})
	d := newDesk(t, c, c1)
	worker, client := d.Token("worker"), d.Token("client")
	expiredWorker, expiredClient := d.Token("worker", "--ttl", "1s"), d.Token("client", "--ttl", "1s")
	remote := func(credential string) desk {
		remote := d
		remote.Client = d.WithEnv("XCE_ADDR="+c1.Addr, "XCE_CREDENTIAL="+credential)
		return remote
	}
	rig.Eventually(t, "the tokens to expire", func() bool { return remote(expiredClient).Run("job", "list").Status != 0 })

	for token, text := range map[string]string{
		expiredWorker:          "expired",
		worker[:len(worker)-5]: "cut short",
		client:                 "admits no node",
		strings.Replace(worker, "worker", "controller", 1): "not one that this cluster made",
	} {
		d.at(other).wantOneLine(1, text, "join", c1.Addr, "--token", token)
	}
	foreign := c.Prepare(rig.Spec{Name: "w1", Worker: true, Flags: []string{"--join", c1.Addr, "--token", other.Token("worker")}})
	d.wantOneLine(1, "token", foreign.Args()...)
	d.at(other).awaitControllers("other")
	d.awaitControllers("c1")
	d.want("workers", len(d.Workers()), 1)

	remote(expiredClient).wantOneLine(1, "expired", "job", "list")
	remote(worker).wantOneLine(1, "client", "job", "list")
	remote(other.Token("client")).wantOneLine(1, "token", "job", "list")
	remote("").wantOneLine(1, "XCE_CREDENTIAL", "job", "list")
	d.want("a job's view of the credential", remote(client).Must("job", "run", "sh", "-c", "echo ${XCE_CREDENTIAL-unset}"), "unset")
	listed := remote(client).WithEnv("XCE_ADDR=" + c.Address() + "," + c1.Addr).Jobs("--all")
	d.want("jobs, past a controller that is down", len(listed), 1)

	other.Submit("--hold", "true")
	d.at(other).wantOneLine(1, "holds jobs", "join", c1.Addr, "--token", worker)
	d.want("the refused joiner's jobs", len(other.Jobs()), 1)
}
