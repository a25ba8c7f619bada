package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/agent/server/expect"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

func (p *peer) mustPropose(command state.Command) {
	p.t.Helper()
	result, err := p.Leadership().Propose(p.t.Context(), command)
	expect.NoError(p.t, errors.Join(err, result.Err()))
}

// awaitChecks repeats a search until its findings are of the wanted checks, since
// on a busy host a peer may be rightly found silent.
func awaitChecks(t *testing.T, search func() []api.Finding, want ...string) []api.Finding {
	t.Helper()
	found, err := retrying(t, func() ([]api.Finding, error) {
		found := search()
		slices.SortFunc(found, func(a, b api.Finding) int { return strings.Compare(a.Check, b.Check) })
		if !slices.EqualFunc(found, want, func(f api.Finding, check string) bool { return f.Check == check }) {
			return nil, model.Errorf(model.Unavailable, "found %+v, want %v", found, want)
		}
		return found, nil
	})
	expect.NoError(t, err)
	return found
}

func TestCheckFindsACopyThatDiffersAndMiscounts(t *testing.T) {
	c1 := foundPeer(t)
	c2 := c1.add("c2", model.RoleController)
	compare := func() []api.Finding {
		start := c1.Node.FSM().View()
		_, err := api.ClusterBackup.Call(t.Context(), c1.local(), api.BackupRequest{}) // an entry for c1 to replay
		expect.NoError(t, err)
		return c1.CompareReplicas(t.Context(), start, []node.Voter{{Name: "c1", Voter: true, Alive: true}, {Name: "c2", Voter: true, Alive: true}})
	}
	awaitChecks(t, compare)

	// One copy gets a job that the log never held, with a count that is wrong.
	found := awaitChecks(t, func() []api.Finding {
		if diverged := c2.Node.FSM().View().Fork(); diverged.Job(1) == nil {
			diverged.Apply(diverged.Index, diverged.Now, []state.Command{heldJob(1)})
			diverged.Job(1).Failed++
			var snapshot bytes.Buffer
			expect.NoError(t, fsm.WriteSnapshot(&snapshot, diverged))
			expect.NoError(t, c2.Node.FSM().Restore(io.NopCloser(&snapshot)))
		}
		return compare()
	}, "state", "usage")
	expect.Findings(t, found, "state c2: its state differs", "usage c2: a recount disagrees: job 1 counts")
}

func TestCheckFindsHostsThatAreSilentOrCannotWrite(t *testing.T) {
	c1 := foundPeer(t)
	w1, w2, w3 := c1.add("w1", model.RoleWorker), c1.add("w2", model.RoleWorker), c1.add("w3", model.RoleWorker)
	for _, p := range []*peer{c1, w1} {
		p.WorkerDir = filepath.Join(p.WorkerDir, "worker")
	}
	w2.port.Close()
	w3.WorkerDir = filepath.Join(w3.WorkerDir, "gone", "worker")
	found := awaitChecks(t, func() []api.Finding {
		view := c1.Node.FSM().View()
		return c1.PollNodes(t.Context(), view, 0).Findings(view, view.Now)
	}, "contact", "disk")
	expect.Findings(t, found, "contact w2: it does not answer at", "disk w3: its data directory cannot be written")
}

func TestCheckOfThousandsOfHostsThatAreDown(t *testing.T) {
	const hosts = 5000
	c1 := foundPeer(t)
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer hangsUp.Close()
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	// The state knows that most are away, and the check has to find out about the rest.
	for i := range hosts {
		name, leadership := fmt.Sprint("w", i), c1.Leadership()
		leadership.Enqueue(&state.Enroll{Node: model.Node{Name: name, Addr: hangsUp.Addr().String()}})
		leadership.Enqueue(&state.Report{Worker: name, Sequence: 1, Offer: &model.Offer{}})
	}
	c1.mustPropose(&state.Tick{})
	for host := range c1.Leadership().View().Hosts() {
		if !strings.HasSuffix(host.Name, "0") {
			c1.Leadership().Enqueue(&state.Absent{Worker: host.Name, Epoch: host.Epoch})
		}
	}
	c1.mustPropose(&state.Tick{})
	view, found := c1.Leadership().View(), 0
	for _, finding := range c1.PollNodes(t.Context(), view, 0).Findings(view, view.Now) {
		if finding.Node != "c1" {
			found++
		}
	}
	if found != hosts {
		t.Fatalf("%d findings for %d hosts", found, hosts)
	}
}
