package growth

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/describe"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

const (
	slotsPerHost = 16
	month        = 30 * 24 * time.Hour
)

var ann = model.Caller{Name: "ann", UID: 1000}

// cluster is a state, with the benchmark in place of its leader and workers. A copy is independent of it.
type cluster struct {
	*state.State
	longest time.Duration // that one entry has taken
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// threadTime is the processor time of the calling thread, which other load on the machine adds little to.
func threadTime() time.Duration {
	var now unix.Timespec
	must(0, unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
	return time.Duration(now.Nano())
}

func timed(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := threadTime()
	work()
	return threadTime() - began
}

func hostName(i int) string { return fmt.Sprintf("n%05d", i) }

func newCluster(hosts int, slots int64) cluster {
	c := cluster{State: state.New()}
	c.Now = model.TimeOf(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))
	c.do(&state.Enroll{Node: model.Node{Name: "c1", ID: "c1", Role: model.RoleController, Format: model.NewestFormat}})
	offer := &model.Offer{Format: model.NewestFormat, Capacity: model.Amounts{{Name: model.Slots, N: slots}}}
	for i := range hosts {
		name := hostName(i)
		c.do(&state.Enroll{Node: model.Node{Name: name, ID: name, Role: model.RoleWorker}}, &state.Report{Worker: name, Incarnation: 1, Offer: offer})
	}
	return c
}

// after takes an entry through its stored form and applies it, as a leader does, and returns its last result.
func (c *cluster) after(pause time.Duration, commands ...state.Command) state.Result {
	var encoded [][]byte
	for _, command := range commands {
		encoded = append(encoded, must(fsm.EncodeCommand(command)))
	}
	var results []state.Result
	stored := fsm.AssembleEntry(c.Now.Add(pause), encoded)
	c.longest = max(c.longest, timed(func() {
		entry := must(fsm.DecodeEntry(stored))
		c.State = c.Fork()
		results, _ = c.Apply(c.Index+1, entry.Time, entry.Commands)
	}))
	for _, result := range results {
		if result.Refusal != nil || len(result.Skipped) > 0 {
			panic(fmt.Sprint(result.Refusal, result.Skipped[:min(1, len(result.Skipped))]))
		}
	}
	return results[len(results)-1]
}

func (c *cluster) do(commands ...state.Command) state.Result { return c.after(0, commands...) }

// pass moves the clock on, and does all that is then due.
func (c *cluster) pass(d time.Duration) {
	for c.after(d, &state.Tick{}); c.NextDue() <= c.Now; {
		c.do(&state.Tick{})
	}
}

func (c *cluster) ask(command state.Command) state.Result {
	once := &state.Once{By: ann, Command: command}
	binary.BigEndian.PutUint64(once.ID[:], c.Index)
	return c.do(once)
}

// submit submits so many equal jobs, or arrays, in batches of the API's largest.
func (c *cluster) submit(count int, array string, edits ...func(*model.Spec)) {
	spec := model.Spec{
		Name: "job", Launch: &model.Launch{Args: []string{"true"}},
		Request: &model.Request{User: ann.Name, UID: ann.UID, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}},
	}
	if array != "" {
		spec.Array = must(model.ParseArray(array))
	}
	for _, edit := range edits {
		edit(&spec)
	}
	for batch := range slices.Chunk(slices.Repeat([]state.Variant{{Name: "job"}}, count), 2000) {
		c.ask(&state.Submit{Spec: spec, Variants: batch})
	}
}

// control does what the server does. With no ids, it is for all of the user's jobs.
func (c *cluster) control(action model.Action, ids ...string) {
	command := &state.Control{Action: action, Targets: must(describe.ParseIDs(ids)), All: len(ids) == 0}
	if action == model.ActionSignal {
		command.Signal = 10
	}
	must(command.InParts(func(part *state.Control) (state.Result, error) { return c.ask(part), nil }))
}

// start starts elements in one entry, filling the hosts from the nth slot on.
func (c *cluster) start(nth int, refs ...model.Ref) {
	var plan state.Schedule
	for i, ref := range refs {
		plan.Start = append(plan.Start, state.Start{Ref: ref, Parts: []state.HostTasks{{Host: hostName((nth + i) / slotsPerHost), Tasks: 1}}})
	}
	if started := c.do(&plan).Count; int(started) != len(refs) {
		panic(fmt.Sprint(started, " of ", len(refs), " started"))
	}
}

// end reports the end of a run of one task.
func (c *cluster) end(ref model.Ref, code int32) {
	run := c.Run(ref)
	status := model.Status{ID: model.TaskID{Run: run.ID}, Phase: model.Ended, Outcome: model.Exited, Code: code}
	c.do(&state.Report{Worker: run.Allocation.Shares[0].Host, Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{status}})
}

func (c *cluster) setPolicy(edit func(*model.Policy)) {
	policy := *c.Policy
	edit(&policy)
	c.do(&state.SetPolicy{Policy: &policy, Base: c.PolicyVersion})
}

func (c *cluster) jobs() *describe.Jobs { return describe.JobsOf(c.State, c.Now, &ann) }
