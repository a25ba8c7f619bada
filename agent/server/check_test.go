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
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

func (p *peer) mustPropose(command state.Command) {
	p.t.Helper()
	result, err := p.leadership().Propose(p.t.Context(), command)
	noError(p.t, errors.Join(err, result.Err()))
}

func expectFindings(t *testing.T, found []api.Finding, want ...string) {
	t.Helper()
	matches := func(f api.Finding, start string) bool {
		return f.Advice != "" && strings.HasPrefix(f.Check+" "+f.Node+": "+f.Problem, start)
	}
	if !slices.EqualFunc(found, want, matches) {
		t.Fatalf("found %+v\nwant %q", found, want)
	}
}

// awaitChecks repeats a search until its findings are of the wanted checks, since
// on a busy host a peer may be rightly found silent.
func awaitChecks(t *testing.T, search func() []api.Finding, want ...string) []api.Finding {
	t.Helper()
	found, err := patiently(t, func() ([]api.Finding, error) {
		found := search()
		slices.SortFunc(found, func(a, b api.Finding) int { return strings.Compare(a.Check, b.Check) })
		if !slices.EqualFunc(found, want, func(f api.Finding, check string) bool { return f.Check == check }) {
			return nil, model.Errorf(model.Unavailable, "found %+v, want %v", found, want)
		}
		return found, nil
	})
	noError(t, err)
	return found
}

func TestCheckFindsACopyThatDiffersAndMiscounts(t *testing.T) {
	c1 := foundPeer(t)
	c2 := c1.add("c2", model.RoleController)
	compare := func() []api.Finding {
		start := c1.Node.FSM().View()
		_, err := api.ClusterBackup.Call(t.Context(), c1.local(), api.BackupRequest{}) // an entry for c1 to replay
		noError(t, err)
		return c1.compareCopies(t.Context(), start, []node.Voter{{Name: "c1", Voter: true, Alive: true}, {Name: "c2", Voter: true, Alive: true}})
	}
	awaitChecks(t, compare)

	// One copy gets a job that the log never held, with a count that is wrong.
	found := awaitChecks(t, func() []api.Finding {
		if astray := c2.Node.FSM().View().Fork(); astray.Job(1) == nil {
			astray.Apply(astray.Index, astray.Now, []state.Command{heldJob(1)})
			astray.Job(1).Failed++
			var snapshot bytes.Buffer
			noError(t, fsm.WriteSnapshot(&snapshot, astray))
			noError(t, c2.Node.FSM().Restore(io.NopCloser(&snapshot)))
		}
		return compare()
	}, checkState, checkUsage)
	expectFindings(t, found, "state c2: its state differs", "usage c2: a recount disagrees: job 1 counts")
}

func TestCheckFindsHostsThatAreSilentOrCannotWrite(t *testing.T) {
	c1 := foundPeer(t)
	w1, w2, w3 := c1.add("w1", model.RoleWorker), c1.add("w2", model.RoleWorker), c1.add("w3", model.RoleWorker)
	for _, p := range []*peer{c1, w1} {
		p.WorkerDir = filepath.Join(p.WorkerDir, "worker")
	}
	w2.port.Close()
	w3.WorkerDir = filepath.Join(w3.WorkerDir, "gone", "worker")
	found := awaitChecks(t, func() (found []api.Finding) {
		for _, v := range c1.visitAll(t.Context(), c1.Node.FSM().View(), 0) {
			found = append(found, v.findings()...)
		}
		return found
	}, checkContact, checkDisk)
	expectFindings(t, found, "contact w2: it does not answer at", "disk w3: its data directory cannot be written")
}

func TestCheckVisitsFewHostsAtOnce(t *testing.T) {
	var now, done atomic.Int32
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	inParallel(make([]int, 5000), func(int) {
		if n := now.Add(1); n > visitsAtOnce {
			t.Errorf("%d visits at once", n)
		} else if n == visitsAtOnce {
			release()
		}
		<-full
		now.Add(-1)
		done.Add(1)
	})
	if done.Load() != 5000 {
		t.Fatalf("%d visits", done.Load())
	}
}

func TestCheckOfThousandsOfHostsThatAreDown(t *testing.T) {
	const hosts = 5000
	c1 := foundPeer(t)
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	defer hangsUp.Close()
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	// The state knows that most are away, and the check has to find out about the rest.
	for i := range hosts {
		name, leadership := fmt.Sprint("w", i), c1.leadership()
		leadership.Enqueue(&state.Enroll{Node: model.Node{Name: name, Addr: hangsUp.Addr().String()}})
		leadership.Enqueue(&state.Report{Worker: name, Sequence: 1, Offer: &model.Offer{}})
	}
	c1.mustPropose(&state.Tick{})
	for host := range c1.leadership().View().Hosts() {
		if !strings.HasSuffix(host.Name, "0") {
			c1.leadership().Enqueue(&state.Absent{Worker: host.Name, Epoch: host.Epoch})
		}
	}
	c1.mustPropose(&state.Tick{})
	view, found := c1.leadership().View(), 0
	for _, v := range c1.visitAll(t.Context(), view, 0) {
		if v.member.Name != "c1" {
			found += len(v.findings()) + len(judgeRecord(v.member, view.Host(v.member.Name), "", view.Now))
		}
	}
	if found != hosts {
		t.Fatalf("%d findings for %d hosts", found, hosts)
	}
}

func TestCheckJudgesVitals(t *testing.T) {
	view, now := state.New(), time.Now()
	submit := heldJob(1)
	submit.Hold = false
	view.Apply(1, 1, []state.Command{
		&state.Enroll{Node: model.Node{Name: "w1"}},
		&state.Report{Worker: "w1", Sequence: 1, Offer: &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 1}}}},
		submit, &state.Schedule{Start: []state.Start{{Ref: model.Ref{Job: 1}, Parts: []state.Part{{Host: "w1", Tasks: 1}}}}},
	})
	task := func(job model.JobID, phase model.Phase) model.Status {
		return model.Status{ID: model.TaskID{Run: model.RunID{Ref: model.Ref{Job: job}, Serial: 1}}, Phase: phase}
	}
	view.Apply(2, 1, []state.Command{&state.Report{Worker: "w1", Sequence: 2, Tasks: []model.Status{task(1, model.Running)}}})
	healthy := internode.Vitals{Clock: now, FreeBytes: 1 << 30, Tasks: []model.Status{task(1, model.Running), task(2, model.Ended)}}
	for _, c := range []struct {
		edit     func(*internode.Vitals)
		want     string
		passable bool // it is no finding unless it is seen every time
	}{
		{func(v *internode.Vitals) { v.Clock = now.Add(time.Hour) }, "clock w1: its clock is 1h ahead", false},
		{func(v *internode.Vitals) { v.Clock = now.Add(-time.Minute) }, "clock w1: its clock is 1m behind", false},
		{func(v *internode.Vitals) { v.FreeBytes = 1 << 20 }, "disk w1: its data directory's disk has only", false},
		{func(v *internode.Vitals) { v.Tasks, v.TasksFault = nil, "unreadable" }, "tasks w1: its tasks are out of reach", false},
		{func(v *internode.Vitals) { v.DiskFault, v.Tasks = "read-only", append(v.Tasks, task(3, model.Running)) }, "disk w1: its data directory cannot be written", false},
		{func(v *internode.Vitals) { v.SnapshotFault = "no room" }, "snapshot w1: it cannot take a snapshot, so its log grows: no room", false},
		{func(v *internode.Vitals) { v.StuckFault = "it is stuck" }, "state w1: it is stuck", false},
		{func(v *internode.Vitals) { v.Tasks = nil }, "tasks w1: it should run tasks of job 1,", true},
		{func(v *internode.Vitals) { v.Tasks = []model.Status{task(1, model.Running), task(2, model.Running)} }, "tasks w1: it still runs tasks of job 2,", true},
	} {
		after := func(answers ...internode.Vitals) []api.Finding {
			v := visit{member: view.Node("w1")}
			for _, vitals := range answers {
				v.hear(vitals, now, now, view, view)
			}
			return v.findings()
		}
		ill := healthy
		c.edit(&ill)
		expectFindings(t, after(ill, ill), c.want)
		expectFindings(t, after(ill, healthy))
		if c.passable {
			expectFindings(t, after(healthy, ill))
		}
	}

	slow := visit{member: view.Node("w1")}
	slow.hear(healthy, now.Add(-time.Minute), now.Add(time.Minute), view, view)
	expectFindings(t, slow.findings()) // a slow answer is not a wrong clock

	view.Apply(3, 1, []state.Command{&state.Elected{}})
	mute := visit{member: view.Node("w1")}
	mute.hear(healthy, now, now, view, view)
	expectFindings(t, mute.findings(), "contact w1: it answers, but has not reported")
}

func TestCheckJudgesRecordsVotersAndTheClusterClock(t *testing.T) {
	const day = 24 * time.Hour
	now := model.TimeOf(time.Now())
	member := func(version string, left time.Duration) *model.Node {
		return &model.Node{Name: "w1", Version: version, Format: fsm.Format, Expires: now.Add(left)}
	}
	away, drained := &state.Host{Worker: &model.Worker{Name: "w1", Absent: true}}, &state.Host{Worker: &model.Worker{Name: "w1", Absent: true, Draining: true}}
	expectFindings(t, judgeRecord(member("v2", 20*day), nil, "v2", now))
	expectFindings(t, judgeRecord(member("v1", 20*day), drained, "v2", now))
	expectFindings(t, judgeRecord(member("v2", 20*day), away, "v2", now), "contact w1: it is UNAVAIL")
	expectFindings(t, judgeRecord(member("v1", 20*day), nil, "v2", now), "version w1: it runs xce v1")
	expectFindings(t, judgeRecord(&model.Node{Name: "w1", Version: "v2", Format: model.Format1}, nil, "v2", now), "version w1: its xce has format 1")
	expectFindings(t, judgeRecord(member("v2", day), drained, "v2", now), "certificate w1: its certificate has not been renewed")

	voters := func(n int, more ...node.Voter) []node.Voter {
		for i := range n {
			more = append(more, node.Voter{Name: fmt.Sprint("c", i), Voter: true, Alive: true})
		}
		return more
	}
	expectFindings(t, judgeVoters(voters(1), "c0"))
	expectFindings(t, judgeVoters(voters(3), "c0"))
	expectFindings(t, judgeVoters(voters(4), "c0"), "voters : 4 controllers vote")
	expectFindings(t, judgeVoters(voters(2, node.Voter{Name: "x", Voter: true}), "c0"), "voters x: it does not follow")
	expectFindings(t, judgeVoters(voters(1, node.Voter{Name: "x", Alive: true}), "c0"), "voters x: it does not vote")

	expectFindings(t, judgeVoters(voters(2, node.Voter{Name: "x", Voter: true, Alive: true, Fault: "it lags"}), "c0"), "voters x: it lags")

	expectFindings(t, judgeClusterClock(now, now.Wall()))
	expectFindings(t, judgeClusterClock(now.Add(time.Hour), now.Wall()), "clock : the cluster's clock is 1h ahead")
}
