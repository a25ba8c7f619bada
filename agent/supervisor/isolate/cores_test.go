package isolate

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/reap"
	"xce/agent/supervisor/spawn"
	"xce/agent/supervisor/topology"
	"xce/fsm/model"
)

// testHost has no cgroups and no processes, and two nodes whose cores have two threads.
type testHost struct {
	*Host
	t *testing.T
}

type noProcesses struct{ tracker }

func (noProcesses) members() []int { return nil }

func newTestHost(t *testing.T, threads int) testHost {
	root := t.TempDir()
	files := map[string]string{
		"cpu/online":         fmt.Sprintf("0-%d", threads-1),
		"node/node0/cpulist": fmt.Sprintf("0-%d", threads/2-1),
		"node/node1/cpulist": fmt.Sprintf("%d-%d", threads/2, threads-1),
	}
	for id := range threads {
		files[fmt.Sprintf("cpu/cpu%d/topology/thread_siblings_list", id)] = fmt.Sprintf("%d-%d", id&^1, id|1)
	}
	for path, text := range files {
		path = filepath.Join(root, "sys/devices/system", path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	h := &Host{runs: map[model.RunID]*run{}, processTrees: &processTrees{}}
	h.useMachine(topology.Read(root))
	h.SetOffer(&protocol.Settings{Slots: int64(threads)})
	return testHost{h, t}
}

func process(run, step uint32, slots int64) *protocol.Process {
	return &protocol.Process{ID: model.TaskID{Run: model.RunID{Serial: run}, Step: step}, Slots: slots}
}

func (h testHost) start(p *protocol.Process) *Task {
	h.t.Helper()
	task, err := h.Add(p)
	if err != nil {
		h.t.Fatal(err)
	}
	task.tracker = noProcesses{}
	task.Started(&reap.Child{})
	return task
}

func (h testHost) suspend(task *Task, suspend bool) {
	h.NoteControls([]protocol.ControlUpdate{{ID: task.id, Control: model.Control{Suspend: suspend}}})
}

func (h testHost) wantStart(p *protocol.Process, want string) *Task {
	h.t.Helper()
	task := h.start(p)
	if got := topology.SetOfWords(task.Isolation.Affinity).String(); got != want {
		h.t.Errorf("task %v starts on %q, want %q", p.ID, got, want)
	}
	return task
}

func (h testHost) wantOn(task *Task, want string) {
	h.t.Helper()
	if got := h.allowedThreads(h.cpuAssignments[task.id.Run]).String(); got != want {
		h.t.Errorf("task %v is on %q, want %q", task.id, got, want)
	}
}

func TestRunsHaveTheirOwnThreads(t *testing.T) {
	h := newTestHost(t, 8)
	near, free := process(2, 0, 2), process(3, 0, 1)
	near.NearCPUs, free.BindMode = "6-7,4-99", model.BindNone
	h.wantStart(process(1, 0, 1), "0")
	h.wantStart(process(1, 1, 1), "0")
	h.wantStart(near, "4-5")
	h.wantStart(free, "")
	h.wantStart(process(4, 0, 0), "0-7") // a hook
}

func TestPreemption(t *testing.T) {
	h := newTestHost(t, 8)
	victim, other := h.wantStart(process(1, 0, 4), "0-3"), h.wantStart(process(2, 0, 4), "4-7")
	h.suspend(victim, true)
	h.wantStart(process(3, 0, 2), "0-1")
	other.Abandon(false)
	h.suspend(victim, false)
	h.wantOn(victim, "4-7")

	h.suspend(victim, true)
	h.wantStart(process(4, 0, 2), "2-3")
	h.suspend(victim, false)
	h.wantOn(victim, "4-7")
}

func TestSuspensionDuringALaunch(t *testing.T) {
	h := newTestHost(t, 8)
	h.wantStart(process(1, 0, 4), "0-3")
	victim := process(2, 0, 4)
	h.NoteControls([]protocol.ControlUpdate{{ID: victim.ID, Control: model.Control{Suspend: true}}})
	h.wantStart(victim, "4-7")
	h.wantStart(process(3, 0, 4), "4-7")
}

func TestAHoldingKeepsThreads(t *testing.T) {
	h := newTestHost(t, 8)
	h.SetHoldings([]model.Holding{{Run: model.RunID{Serial: 1}}})
	h.wantStart(process(1, 1, 4), "0-3").Abandon(false)
	other := h.wantStart(process(2, 0, 4), "4-7")
	h.wantStart(process(1, 2, 4), "0-3").Abandon(false)

	h.wantStart(process(3, 0, 4), "0-3") // only a preemptor can be placed now
	other.Abandon(false)
	h.wantStart(process(1, 3, 4), "4-7").Abandon(false)
	if h.SetHoldings(nil); len(h.cpuAssignments) != 1 {
		t.Errorf("%d runs have threads, want 1", len(h.cpuAssignments))
	}
}

func TestAChangeOfSlotsRebalances(t *testing.T) {
	h := newTestHost(t, 8)
	first := h.wantStart(process(1, 0, 4), "0-3")
	h.SetOffer(&protocol.Settings{Slots: 12})
	h.wantOn(first, "0-7")
	second, third := h.wantStart(process(2, 0, 4), ""), h.wantStart(process(3, 0, 4), "")
	h.SetOffer(&protocol.Settings{Slots: 8})
	h.wantOn(first, "0-3")
	h.wantOn(second, "4-7")
	h.wantOn(third, "0-7")
	first.Abandon(false)
	h.wantOn(third, "0-3")
	h.SetOffer(&protocol.Settings{Slots: 8, BindMode: model.BindNone})
	h.wantOn(third, "0-7")
}

func rankOf(run, step uint32, rank, tasks int32, cpu string) *protocol.Process {
	p := process(run, step, 4)
	p.ID.Rank, p.StepPosition, p.Binding = uint32(rank), protocol.Place{Rank: rank, Tasks: tasks, Slots: 1, ExclusiveSlots: true}, &model.Binding{CPU: cpu}
	return p
}

func TestStepsGetSeparateThreads(t *testing.T) {
	h := newTestHost(t, 8)
	h.wantStart(process(1, 0, 4), "0-3")
	second := h.wantStart(rankOf(1, 1, 1, 2, "auto"), "2")
	h.wantStart(rankOf(1, 2, 0, 1, "auto"), "1")
	h.wantStart(rankOf(1, 1, 0, 2, "auto"), "0")
	h.wantStart(rankOf(1, 3, 0, 1, "auto"), "3")
	second.Abandon(false)
	h.wantStart(rankOf(1, 4, 0, 1, "auto"), "2")

	outside := rankOf(1, 5, 0, 1, "map_cpu")
	outside.Binding.CPUList = []string{"4"}
	if _, err := h.Add(outside); !errors.As(err, new(*spawn.Failure)) {
		t.Errorf("got %v, want the job's own failure", err)
	}
}

func TestBindingOnASharedHost(t *testing.T) {
	h := newTestHost(t, 8)
	h.SetOffer(&protocol.Settings{Slots: 16})
	h.wantStart(rankOf(1, 0, 0, 4, "auto"), "")
	h.wantStart(rankOf(2, 0, 0, 4, "threads"), "0")
	h.wantStart(rankOf(3, 0, 0, 4, "threads"), "4")
	h.wantStart(rankOf(4, 0, 0, 4, "threads"), "0")
	h.wantStart(rankOf(5, 0, 0, 4, "threads"), "4")
}

// The test acts as a leader, which never gives out more slots than there are.
func TestRunningRunsNeverShareAThread(t *testing.T) {
	const slots = 16
	type job struct {
		slots              int64
		task               *Task // nil while only its holding is left
		stopped, preempted bool
	}
	h, random, jobs := newTestHost(t, slots), rand.New(rand.NewPCG(1, 2)), map[uint32]*job{}
	for turn := uint32(1); turn < 20_000; turn++ {
		free := int64(slots)
		for _, j := range jobs {
			if !j.preempted {
				free -= j.slots
			}
		}
		id := turn
		if ids := slices.Sorted(maps.Keys(jobs)); len(ids) > 0 && random.IntN(4) > 0 {
			id = ids[random.IntN(len(ids))]
		}
		j := jobs[id]
		switch action := random.IntN(5); {
		case j == nil:
			if n := 1 + random.Int64N(6); n <= free {
				jobs[id] = &job{slots: n, task: h.start(process(id, turn, n))}
			}
		case action <= 1 && j.task != nil:
			j.task.Abandon(false)
			j.task = nil
		case action == 0:
			delete(jobs, id)
		case action == 2 && (!j.preempted || j.slots <= free):
			j.preempted = !j.preempted
		case action == 3:
			j.stopped = !j.stopped
		case j.task == nil && !j.stopped && !j.preempted:
			j.task = h.start(process(id, turn, j.slots))
		}
		if j != nil && j.task != nil {
			h.suspend(j.task, j.stopped || j.preempted)
		}

		var holdings []model.Holding
		var taken topology.Set
		for id, j := range jobs {
			holdings = append(holdings, model.Holding{Run: model.RunID{Serial: id}})
			if j.task != nil && !j.stopped && !j.preempted {
				threads := h.cpuAssignments[j.task.id.Run].threads
				if int64(threads.Len()) != j.slots || !threads.Intersect(taken).Empty() {
					t.Fatalf("turn %d: a run of %d slots has %s, and others have %s", turn, j.slots, threads, taken)
				}
				taken = taken.Union(threads)
			}
		}
		if h.SetHoldings(holdings); len(h.cpuAssignments) != len(jobs) || len(h.suspended) > len(jobs) {
			t.Fatalf("turn %d: %d grants and %d suspended tasks for %d runs", turn, len(h.cpuAssignments), len(h.suspended), len(jobs))
		}
	}
}
