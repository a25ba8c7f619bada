package whatif

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/fsm/model/policyfile"
	"xce/fsm/state"
	"xce/sched"
	"xce/sched/replay"
)

const (
	epoch     = model.Time(1_900_000_000 * time.Second)
	unchanged = "admins: {}"
	oneAtOnce = "limits: [{name: one, max: {jobs: 1}}]"
	noLimits  = "limits: []"
)

// recorder records a cluster that is driven by hand. Times are in seconds.
type recorder struct {
	*state.State
	replay.Recording
}

func newRecorder(policy string, slots ...int64) *recorder {
	c := &recorder{State: state.New()}
	c.configure(0, policy+"\nscheduler: {policy: fcfs}")
	for i, n := range slots {
		c.join(0, string(rune('a'+i)), n)
	}
	c.begin()
	return c
}

func (c *recorder) begin() { c.Start, c.State, c.Entries = c.State, c.Fork(), nil }

func (c *recorder) log(at int, commands ...state.Command) {
	entry := replay.Entry{Index: c.Index + 1, Time: epoch.Add(time.Duration(at) * time.Second), Commands: commands}
	c.Apply(entry.Index, entry.Time, commands)
	c.Entries = append(c.Entries, entry)
	if plan := sched.Pass(c.State); !plan.Empty() {
		c.log(at, plan)
	}
}

func (c *recorder) byUser(command state.Command) state.Command {
	once := &state.Once{By: model.Caller{Name: "ann", UID: 1}, Command: command}
	binary.BigEndian.PutUint64(once.ID[:], c.Index)
	return once
}

func (c *recorder) configure(at int, yaml string) {
	c.log(at, &state.SetPolicy{Policy: must(policyfile.Apply(c.Policy, filesOf(yaml))), Base: c.PolicyVersion})
}

func (c *recorder) join(at int, name string, slots int64) {
	offer := &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: slots}}}
	c.log(at, &state.Enroll{Node: model.Node{Name: name}}, &state.Report{Worker: name, Sequence: c.Index + 1, Offer: offer})
}

func (c *recorder) submit(at int, edits ...func(*model.Spec)) state.Command {
	request := &model.Request{User: "ann", UID: 1, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	spec := model.Spec{Request: request, Launch: &model.Launch{}}
	for _, edit := range edits {
		edit(&spec)
	}
	command := c.byUser(&state.Submit{Spec: spec})
	c.log(at, command)
	return command
}

func after(text string) func(*model.Spec) {
	return func(spec *model.Spec) { spec.After = must(model.ParseDependencies(text)) }
}

func inQueue(name string) func(*model.Spec) {
	return func(spec *model.Spec) { spec.Request.Queue = name }
}

func rerunnable(spec *model.Spec) { spec.Request.Rerunnable = true }

func (c *recorder) control(at int, action model.Action, job model.JobID) {
	c.log(at, c.byUser(&state.Control{Action: action, Targets: []model.Target{{Job: job}}}))
}

func (c *recorder) end(at int, job model.JobID, elem, code int32) {
	run := c.Run(model.Ref{Job: job, Elem: elem})
	for rank, share := range c.Step(run.ID.Ref, 0).Shares {
		status := model.Status{ID: model.TaskID{Run: run.ID, Rank: uint32(rank)}, Phase: model.Ended, Outcome: model.Exited, Code: code}
		c.log(at, &state.Report{Worker: run.Allocation.Shares[share].Host, Sequence: c.Index + 1, Tasks: []model.Status{status}})
	}
}

// expect checks the recorded times, that the same policy gives them again, and those under another.
func (c *recorder) expect(t *testing.T, recorded, policy, simulated string) *Comparison {
	t.Helper()
	same := must(Rerun(&c.Recording, filesOf(unchanged), nil))
	if timesOf(same.Recorded) != recorded || timesOf(same.Simulated) != recorded {
		t.Errorf("recorded %s and simulated %s; want %s for both", timesOf(same.Recorded), timesOf(same.Simulated), recorded)
	}
	other := must(Rerun(&c.Recording, filesOf(policy), nil))
	if got := timesOf(other.Simulated); got != simulated {
		t.Errorf("with %s: got %s, want %s", policy, got, simulated)
	}
	return other
}

func TestArraysAndDependencies(t *testing.T) {
	c := newRecorder(oneAtOnce, 4)
	array := c.submit(0, func(spec *model.Spec) { spec.Array = must(model.ParseArray("1-2")) })
	c.log(0, array)
	c.submit(0, inQueue("missing"))
	c.submit(1, after("fail:1"))
	c.submit(2, after("ok:1"))
	c.end(10, 1, 0, 0)
	c.end(40, 1, 1, 3)
	c.end(45, 2, 0, 0)
	got := c.expect(t, "0+10 10+30 39+5", noLimits, "0+10 0+30 29+5")
	if s := got.Simulated.Summary(); s.Skipped != 1 || s.Utilization != 45.0/(4*35) {
		t.Errorf("got %+v; want the job whose dependency failed skipped, and 45 of 140 slot-seconds used", s)
	}
}

func TestAnOldRecordingIsSimulatedUnderTodaysRules(t *testing.T) {
	for _, fromTheStart := range []bool{true, false} {
		c := newRecorder(noLimits, 2)
		controller := &state.Enroll{Node: model.Node{Name: "old", Role: model.RoleController, Format: model.Format1}}
		if c.log(0, controller); fromTheStart {
			c.begin()
		}
		c.log(0, controller)
		c.submit(0)
		c.submit(0)
		c.end(10, 1, 0, 0)
		c.end(10, 2, 0, 0)
		c.expect(t, "0+10 0+10", "limits: [{name: mem, max: {mem: 1G}}]", "0+10 10+10")
	}
}

func TestAnOwnersReleaseOfAnAdminsHoldInAnOldRecordingStands(t *testing.T) {
	c := newRecorder(oneAtOnce, 1)
	c.log(0, &state.Enroll{Node: model.Node{Name: "old", Role: model.RoleController, Format: model.Format1}})
	c.submit(0)
	c.submit(0)
	c.log(1, &state.Once{By: model.Caller{Name: "root", Admin: true}, Command: &state.Control{Action: model.ActionHold, Targets: []model.Target{{Job: 2}}}})
	c.end(10, 1, 0, 0)
	c.control(20, model.ActionRelease, 2)
	c.end(25, 2, 0, 0)
	c.expect(t, "0+10 20+5", noLimits, "0+10 20+5")
}

func TestAHostThatCouldNotLaunchComesBackInTheSimulationToo(t *testing.T) {
	c := newRecorder(noLimits, 1)
	c.log(0, &state.Enroll{Node: model.Node{Name: "head", Role: model.RoleController, Format: model.Format2}})
	report := func(at int, fault string, tasks ...model.Status) {
		offer := &model.Offer{Capacity: c.Host("a").Capacity, Format: model.Format2, Fault: fault}
		c.log(at, &state.Report{Worker: "a", Sequence: c.Index + 1, Offer: offer, Tasks: tasks})
	}
	report(0, "")
	c.submit(0)
	failed := model.Status{ID: model.TaskID{Run: c.Run(model.Ref{Job: 1}).ID}, Phase: model.Ended, Outcome: model.HostFault, Code: model.NoCode}
	report(0, "the disk is full", failed)
	report(20, "")
	c.end(30, 1, 0, 0)
	c.submit(40)
	c.end(45, 2, 0, 0)
	if got := timesOf(must(Rerun(&c.Recording, filesOf(unchanged), nil)).Simulated); !strings.HasSuffix(got, " 0+5") {
		t.Errorf("got %s; want the second job to start at once", got)
	}
}

func TestRetriesKeepTheirOwnTimes(t *testing.T) {
	c := newRecorder(noLimits, 2)
	c.submit(0, func(spec *model.Spec) { spec.Retries = 1 })
	c.submit(1)
	c.end(10, 1, 0, 1)
	c.log(11, &state.Tick{})
	c.end(21, 2, 0, 0)
	c.end(41, 1, 0, 0)
	c.expect(t, "1+40 0+20", oneAtOnce, "20+40 9+20")
}

func TestControls(t *testing.T) {
	c := newRecorder(oneAtOnce, 4)
	c.submit(0)
	c.submit(1)
	c.control(5, model.ActionStop, 1)
	c.control(15, model.ActionResume, 1)
	c.end(30, 1, 0, 0)
	c.control(40, model.ActionRequeue, 2)
	c.end(40, 2, 0, killedCode)
	c.control(50, model.ActionKill, 2)
	c.end(50, 2, 0, killedCode)
	c.expect(t, "0+20 29+20", noLimits, "0+20 0+49")
}

func TestEvictedJobStartsOver(t *testing.T) {
	c := newRecorder("queues: [{name: low, default: true}, {name: high, priority: 1, preempts: [low]}]", 1)
	c.submit(0, rerunnable)
	c.submit(10, inQueue("high"))
	c.end(10, 1, 0, killedCode)
	c.end(15, 2, 0, 0)
	c.end(115, 1, 0, 0)
	c.expect(t, "5+110 0+5", "queues: [{name: low, default: true}, {name: high}]", "0+100 90+5")
}

func TestWorkersComeAndGo(t *testing.T) {
	c := newRecorder(noLimits, 1)
	c.submit(0, rerunnable)
	c.submit(1, func(spec *model.Spec) {
		spec.Request.Hosts, spec.Request.Tasks, spec.Spread = 2, 2, model.EachTask
	})
	c.log(5, &state.Absent{Worker: "a", Epoch: c.Host("a").Epoch, LastSentIndex: c.Index})
	c.log(60, &state.DeclareLost{Worker: "a", Epoch: c.Host("a").Epoch, LastSentIndex: c.Index})
	c.join(70, "b", 1)
	c.end(90, 1, 0, 0)
	c.log(95, &state.Drain{Worker: "b"})
	c.log(100, &state.Report{Worker: "a", Sequence: c.Index, Seen: c.Index})
	c.log(110, &state.Drain{Worker: "b", Resume: true})
	c.end(117, 2, 0, 0)
	c.expect(t, "10+80 109+7", oneAtOnce, "10+80 109+7")
}

func TestFilesOverrideRecordedChanges(t *testing.T) {
	c := newRecorder(noLimits, 2)
	c.configure(0, oneAtOnce+"\nqueues: [{name: new, default: true}]")
	c.submit(0)
	c.submit(0)
	c.end(10, 1, 0, 0)
	c.end(30, 2, 0, 0)
	if got := c.expect(t, "0+10 10+20", "limits: [{name: two, match: {queues: [new]}, max: {jobs: 2}}]", "0+10 0+20"); got.PolicyErr == nil {
		t.Error("nothing says that the limit did not fit the first policy")
	}
	if _, err := Rerun(&c.Recording, filesOf("limits: [{name: x, match: {queues: [typo]}, max: {jobs: 2}}]"), nil); err == nil || !strings.Contains(err.Error(), "typo") {
		t.Errorf("files that fit no policy gave %v", err)
	}
}

func TestRefusedJobsKeepTheirIDs(t *testing.T) {
	c := newRecorder("queues: [{name: one, default: true}, {name: two}]", 4)
	c.submit(0, inQueue("two"))
	c.submit(1, after("ok:1"))
	c.submit(2)
	c.end(10, 1, 0, 0)
	c.end(15, 2, 0, 0)
	c.end(32, 3, 0, 0)
	if got := c.expect(t, "0+10 9+5 0+30", "queues: [{name: one, default: true}]", "0+30"); got.Simulated.Skipped["refused by the policy"] != 2 {
		t.Errorf("skipped %v, want the job and its dependant refused", got.Simulated.Skipped)
	}
}

func TestJobsAtTheEdgesOfARecording(t *testing.T) {
	c := newRecorder(oneAtOnce, 4)
	c.submit(0)
	c.submit(1)
	c.log(5, &state.Tick{})
	c.begin()
	c.submit(6)
	c.end(20, 1, 0, 0)
	c.log(70, &state.Tick{})
	got := must(Rerun(&c.Recording, filesOf(noLimits), nil))
	if times := timesOf(got.Recorded); times != "0+20 19+50" || got.Recorded.NeverStarted != 1 {
		t.Errorf("recorded %s, with %d left waiting", times, got.Recorded.NeverStarted)
	}
	if times := timesOf(got.Simulated); times != "0+20 4+50 0+20" || got.Guessed != 2 {
		t.Errorf("simulated %s, with %d guesses", times, got.Guessed)
	}
}

func TestUsersThatOnlyTheFilesNameAreReported(t *testing.T) {
	c := newRecorder("shares: {users: {idle: 2}}", 1)
	c.submit(0, func(spec *model.Spec) { spec.Request.User = "early" })
	c.begin()
	c.submit(1)
	const policy = "limits: [{name: one, match: {users: [ann, bob, early]}, max: {jobs: 1}}]\nshares: {users: {bob: 2, cat: 3, idle: 4}}"
	if got := must(Rerun(&c.Recording, filesOf(policy), nil)).UnknownUsers; strings.Join(got, " ") != "bob cat" {
		t.Errorf("got %q; want bob and cat", got)
	}
}
