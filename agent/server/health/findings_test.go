package health

import (
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/server/expect"
	"xce/agent/server/rpc"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

func TestCheckPollsFewHostsAtOnce(t *testing.T) {
	var now, done atomic.Int32
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	inParallel(make([]int, 5000), func(int) {
		if n := now.Add(1); n > pollsAtOnce {
			t.Errorf("%d visits at once", n)
		} else if n == pollsAtOnce {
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

func TestCheckJudgesHostReports(t *testing.T) {
	view, now := state.New(), time.Now()
	request := &model.Request{User: "ann", UID: 1001, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	submit := &state.Submit{Spec: model.Spec{Request: request, Launch: &model.Launch{}}}
	view.Apply(1, 1, []state.Command{
		&state.Enroll{Node: model.Node{Name: "w1"}},
		&state.Report{Worker: "w1", Sequence: 1, Offer: &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 1}}}},
		submit, &state.Schedule{Start: []state.Start{{Ref: model.Ref{Job: 1}, Parts: []state.HostTasks{{Host: "w1", Tasks: 1}}}}},
	})
	task := func(job model.JobID, phase model.Phase) model.Status {
		return model.Status{ID: model.TaskID{Run: model.RunID{Ref: model.Ref{Job: job}, Serial: 1}}, Phase: phase}
	}
	view.Apply(2, 1, []state.Command{&state.Report{Worker: "w1", Sequence: 2, Tasks: []model.Status{task(1, model.Running)}}})
	healthy := internode.HostCheckReply{Clock: now, FreeBytes: 1 << 30, Tasks: []model.Status{task(1, model.Running), task(2, model.Ended)}}
	for _, c := range []struct {
		edit      func(*internode.HostCheckReply)
		want      string
		transient bool // it is a finding only if it is seen at every poll
	}{
		{func(v *internode.HostCheckReply) { v.Clock = now.Add(time.Hour) }, "clock w1: its clock is 1h ahead", false},
		{func(v *internode.HostCheckReply) { v.Clock = now.Add(-time.Minute) }, "clock w1: its clock is 1m behind", false},
		{func(v *internode.HostCheckReply) { v.FreeBytes = 1 << 20 }, "disk w1: its data directory's disk has only", false},
		{func(v *internode.HostCheckReply) { v.Tasks, v.TasksFault = nil, "unreadable" }, "tasks w1: its tasks are out of reach", false},
		{func(v *internode.HostCheckReply) {
			v.DiskFault, v.Tasks = "read-only", append(v.Tasks, task(3, model.Running))
		}, "disk w1: its data directory cannot be written", false},
		{func(v *internode.HostCheckReply) { v.SnapshotFault = "no room" }, "snapshot w1: it cannot take a snapshot, so its log grows: no room", false},
		{func(v *internode.HostCheckReply) { v.StuckFault = "it is stuck" }, "state w1: it is stuck", false},
		{func(v *internode.HostCheckReply) { v.Tasks = nil }, "tasks w1: it should run tasks of job 1,", true},
		{func(v *internode.HostCheckReply) {
			v.Tasks = []model.Status{task(1, model.Running), task(2, model.Running)}
		}, "tasks w1: it still runs tasks of job 2,", true},
	} {
		after := func(answers ...internode.HostCheckReply) []api.Finding {
			v := nodePoll{member: view.Node("w1")}
			for _, report := range answers {
				v.record(report, now, now, view, view)
			}
			return v.findings()
		}
		ill := healthy
		c.edit(&ill)
		expect.Findings(t, after(ill, ill), c.want)
		expect.Findings(t, after(ill, healthy))
		if c.transient {
			expect.Findings(t, after(healthy, ill))
		}
	}

	slow := nodePoll{member: view.Node("w1")}
	slow.record(healthy, now.Add(-time.Minute), now.Add(time.Minute), view, view)
	expect.Findings(t, slow.findings()) // a slow answer is not a wrong clock

	view.Apply(3, 1, []state.Command{&state.Elected{}})
	unreported := nodePoll{member: view.Node("w1")}
	unreported.record(healthy, now, now, view, view)
	expect.Findings(t, unreported.findings(), "contact w1: it answers, but has not reported")
}

func TestCheckJudgesRecordsVotersAndTheClusterClock(t *testing.T) {
	const day = 24 * time.Hour
	now := model.TimeOf(time.Now())
	member := func(version string, left time.Duration) *model.Node {
		return &model.Node{Name: "w1", Version: version, Format: fsm.Format, Expires: now.Add(left)}
	}
	away, drained := &state.Host{Worker: &model.Worker{Name: "w1", Absent: true}}, &state.Host{Worker: &model.Worker{Name: "w1", Absent: true, Draining: true}}
	expect.Findings(t, memberFindings(member("v2", 20*day), nil, "v2", now))
	expect.Findings(t, memberFindings(member("v1", 20*day), drained, "v2", now))
	expect.Findings(t, memberFindings(member("v2", 20*day), away, "v2", now), "contact w1: it is UNAVAIL")
	expect.Findings(t, memberFindings(member("v1", 20*day), nil, "v2", now), "version w1: it runs xce v1")
	expect.Findings(t, memberFindings(&model.Node{Name: "w1", Version: "v2", Format: model.Format1}, nil, "v2", now), "version w1: its xce has format 1")
	expect.Findings(t, memberFindings(member("v2", day), drained, "v2", now), "certificate w1: its certificate has not been renewed")

	voters := func(n int, more ...node.Voter) []node.Voter {
		for i := range n {
			more = append(more, node.Voter{Name: fmt.Sprint("c", i), Voter: true, Alive: true})
		}
		return more
	}
	expect.Findings(t, voterFindings(voters(1), "c0"))
	expect.Findings(t, voterFindings(voters(3), "c0"))
	expect.Findings(t, voterFindings(voters(4), "c0"), "voters : 4 controllers vote")
	expect.Findings(t, voterFindings(voters(2, node.Voter{Name: "x", Voter: true}), "c0"), "voters x: it does not follow")
	expect.Findings(t, voterFindings(voters(1, node.Voter{Name: "x", Alive: true}), "c0"), "voters x: it does not vote")

	expect.Findings(t, voterFindings(voters(2, node.Voter{Name: "x", Voter: true, Alive: true, Fault: "it lags"}), "c0"), "voters x: it lags")

	expect.Findings(t, clusterClockFindings(now, now.Wall()))
	expect.Findings(t, clusterClockFindings(now.Add(time.Hour), now.Wall()), "clock : the cluster's clock is 1h ahead")
}

func TestCheckSaysThatADiskHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &Checker{Server: rpc.New(rpc.Config{WorkerDir: filepath.Join(t.TempDir(), "worker")})}
		hung := make(chan int64)
		defer close(hung)
		_, _ = s.diskWrite.Do("", time.Hour, func() (int64, error) { return <-hung, nil })
		v := nodePoll{member: &model.Node{Name: "c1"}, report: &internode.HostCheckReply{}}
		v.report.FreeBytes, v.report.DiskFault = s.checkDisk()
		expect.Findings(t, v.findings(), "disk c1: its data directory cannot be written: the disk hangs, with no answer for 1h")
	})
}
