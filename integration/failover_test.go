package integration

import (
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"xce/integration/rig"
)

// runAtOnce starts count commands, and returns a function that waits for them.
func runAtOnce(count int, run func(i int) rig.Result) (wait func() []rig.Result) {
	var all sync.WaitGroup
	results := make([]rig.Result, count)
	for i := range count {
		all.Go(func() { results[i] = run(i) })
	}
	return func() []rig.Result { all.Wait(); return results }
}

func TestFailover(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	controllers := c.Controllers(3)
	c.Worker("w1")
	c.Worker("w2")
	followerOf := func(leader *rig.Node) *rig.Node {
		return controllers[slices.IndexFunc(controllers, func(n *rig.Node) bool { return n.Name != leader.Name && n.Running() })]
	}
	// Each case kills the leader, which then returns for the next.
	failover := func(name string, test func(d desk, leader *rig.Node)) {
		t.Run(name, func(t *testing.T) {
			for _, n := range controllers {
				if n = n.For(t); !n.Running() {
					n.Start()
					n.AwaitReady()
				}
			}
			leader := c.Node(controllers[0].For(t).Status().Leader)
			test(newDesk(t, c, followerOf(leader)), leader.For(t))
		})
	}

	failover("a batch runs exactly once", func(d desk, leader *rig.Node) {
		array := d.sh(`echo $XCE_ARRAY_INDEX >> starts; [ $XCE_ARRAY_INDEX -le 20 ] || `+untilReleased, "--array", "1-60")
		after := d.sh("wc -l < starts >> count", "--after", "ok:"+array)
		waited := runAtOnce(1, func(int) rig.Result { return d.Run("job", "wait", array, after) })
		d.awaitLines("starts", 24)
		d.release()
		leader.Kill()
		d.wantDone(array, after)
		d.want("job wait's status", waited()[0].Status, 0)
		d.wantEachStartedOnce(60)
		d.wantFile("count", "60\n")
		d.AwaitIdle()
	})

	failover("a throttle holds", func(d desk, leader *rig.Node) {
		array := d.sh(`echo 1 >> running; [ $XCE_ARRAY_INDEX -le 6 ] || `+untilReleased+`; sleep 0.05; echo -1 >> running`, "--array", "1-20%2")
		d.awaitLines("running", 2*6+2)
		leader.Kill()
		d.wantDone(d.Submit("true")) // the new leader has scheduled, with room to spare
		d.want("why", d.Why(array+"_20").Reason, "array-throttle")
		d.release()
		d.wantDone(array)
		running, most, changes := 0, 0, strings.Fields(d.read("running"))
		for _, word := range changes {
			change, _ := strconv.Atoi(word)
			running += change
			most = max(most, running)
		}
		d.want("most at once", most, 2)
		d.want("starts and ends", len(changes), 40)
	})

	failover("one key is one job", func(d desk, leader *rig.Node) {
		ids := map[string]bool{}
		for _, kill := range []func(){func() {}, leader.Kill} {
			kill()
			for _, result := range runAtOnce(20, func(int) rig.Result {
				return d.Run("job", "submit", "--quiet", "--hold", "--key", "nightly", "--name", "keyed", "true")
			})() {
				d.want("status: "+result.Stderr, result.Status, 0)
				ids[strings.TrimSpace(result.Stdout)] = true
			}
		}
		if jobs := d.Jobs("--name", "keyed"); len(jobs) != 1 || len(ids) != 1 || !ids[jobs[0].ID] {
			d.t.Errorf("the clients printed %v, and there are %d jobs", ids, len(jobs))
		}
	})

	failover("dropped replies", func(d desk, leader *rig.Node) {
		var dropping atomic.Bool
		dropping.Store(true)
		proxied := d.WithEnv("XCE_ADDR=" + replyDropper(d, followerOf(leader).Socket, &dropping))
		submit := []string{"job", "submit", "--quiet", "--hold", "--name"}

		unknown := proxied.Refused(3, "the outcome is unknown", slices.Concat(submit, []string{"unsure", "--timeout", "2s", "true"})...)
		d.want("says how to find out", strings.Contains(unknown.Stderr, "xce job list --all"), true)

		wait := runAtOnce(5, func(int) rig.Result {
			return proxied.Run(slices.Concat(submit, []string{"resent", "--timeout", "80s", "true"})...)
		})
		rig.Eventually(d.t, "the submits", func() bool { return len(d.Jobs("--name", "resent")) >= 5 })
		leader.Kill()
		dropping.Store(false)
		var printed, listed []string
		for _, result := range wait() {
			d.want("status: "+result.Stderr, result.Status, 0)
			printed = append(printed, strings.TrimSpace(result.Stdout))
		}
		for _, job := range d.Jobs("--name", "resent") {
			listed = append(listed, job.ID)
		}
		slices.Sort(printed)
		slices.Sort(listed)
		d.want("ids", strings.Join(printed, " "), strings.Join(listed, " "))
		d.want("at most one job of the unsure submit", len(d.Jobs("--name", "unsure")) <= 1, true)
	})

	failover("reads ride it out, and say so when there is no quorum", func(d desk, leader *rig.Node) {
		id := d.Submit("--hold", "true")
		leader.Kill()
		d.want("id", d.at(c.Node("w1")).Job(id).ID, id)
		second := c.Node(d.Status().Leader)
		d.want("the dead one leads", second.Name == leader.Name, false)

		followerOf(second).Kill() // which leaves a node that still thinks it leads
		for _, n := range []*rig.Node{second, c.Node("w1")} {
			reads := [][]string{{"job", "show", id}, {"job", "show", "999"}, {"job", "list", "--json"}, {"cluster", "status"}}
			for i, result := range runAtOnce(len(reads), func(i int) rig.Result { return d.at(n).Run(append(reads[i], "--timeout", "1s")...) })() {
				if result.Status != 3 || result.Stdout != "" || !strings.Contains(result.Stderr, "no answer") {
					d.t.Errorf("%v through %s: %v", reads[i], n.Name, result)
				}
			}
		}
		leader.Start()
		d.want("id", d.at(second).Job(id).ID, id)
	})
}

// replyDropper returns the path of a proxy for an agent's socket. While dropping
// is set, it hangs up as soon as the agent answers.
func replyDropper(d desk, socket string, dropping *atomic.Bool) string {
	proxy, err := net.Listen("unix", d.path("proxy"))
	d.check(err)
	d.t.Cleanup(func() { proxy.Close() })
	relay := func(client net.Conn) {
		defer client.Close()
		agent, err := net.Dial("unix", socket)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(agent, client)
			agent.Close()
		}()
		if dropping.Load() {
			_, _ = agent.Read(make([]byte, 1))
		} else {
			_, _ = io.Copy(client, agent)
		}
	}
	go func() {
		for client, err := proxy.Accept(); err == nil; client, err = proxy.Accept() {
			go relay(client)
		}
	}()
	return d.path("proxy")
}
