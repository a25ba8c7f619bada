package sim

import (
	"reflect"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// truth is the simulation's own record of what users asked for and what hosts
// really did. From the state under test it takes only answers and decisions, which it checks.
type truth struct {
	w           *world
	answers     map[[16]byte]state.Result
	jobs        []*job // by id, from 1
	attempts    map[model.RunID]*attempt
	live        []*attempt // placed, and not yet ended by the cluster
	processes   []*task    // alive
	everStarted map[model.TaskID]bool
	format      uint8 // the newest that the controllers read, or 0 until the first has joined
}

type job struct {
	model.Spec // as submitted
	id         model.JobID
	owner      model.Caller
	elements   []*element
	retries    int // the most that it has ever been allowed
}

type element struct {
	job      *job
	attempts []*attempt
	current  *attempt // nil unless it is live
	over     bool     // its last attempt was final

	// What users were told has been done to it.
	killed, stopped, held   bool
	adminStopped, adminHeld bool // only an admin may undo it; these outlast a kill
	requeues                int
	pendingSignals          []signal // sent while it waited, and due to its next attempt

	succeeded, failed bool // in any attempt
}

// attempt is one placement of an element.
type attempt struct {
	*element
	model.Allocation
	id        model.RunID
	request   *model.Request
	ranks     int
	preempted bool            // it is suspended, and a more urgent job has its slots
	removed   map[string]bool // those of its hosts that have left the cluster

	controls
	requeued   bool
	forced     bool // an admin or its owner accepted that it may overlap the next
	hostFailed bool // one of its hosts lost its processes, was removed or passed worker_timeout

	withdrawn bool           // the cluster says that none of its tasks started
	ran       bool           // one of its tasks really started
	number    string         // its XCE_ATTEMPT
	exits     []model.Status // of its tasks
}

func newChecker(w *world) truth {
	return truth{w: w, answers: map[[16]byte]state.Result{}, attempts: map[model.RunID]*attempt{}, everStarted: map[model.TaskID]bool{}}
}

func (t *truth) job(id model.JobID) *job { return t.jobs[id-1] }

// elements returns the elements that a target names.
func (t *truth) elements(target model.Target) (named []*element) {
	j := t.job(target.Job)
	for elem := range target.In(j.Array).All() {
		named = append(named, j.elements[elem])
	}
	return named
}

// checkEntry checks an entry, command by command.
func (t *truth) checkEntry(before *state.State, entry fsm.Entry, results []state.Result, view *state.State) {
	t.w.tally.seen["log entries"]++
	previous := before
	for i, command := range entry.Commands {
		if t.w.trace != nil {
			t.w.logf("log", "%d: %s -> %s", view.Index, brief{command}, brief{results[i]})
		}
		if t.format != 0 && t.format < model.NewestFormat && model.FormatOf(command) > t.format {
			t.w.fail(replayMatches, "a controller of format %d cannot read %s", t.format, brief{command})
		}
		after := view
		if i < len(entry.Commands)-1 {
			after = before.Fork()
			after.Apply(view.Index, entry.Time, entry.Commands[:i+1])
		}
		t.checkCommand(previous, command, results[i], after)
		t.noteEndings(after)
		previous = after
	}
	if int(view.LastJob) != len(t.jobs) {
		t.w.fail(actsOnce, "%d jobs were submitted, and the cluster has made %d", len(t.jobs), view.LastJob)
	}
	t.checkUsage(view)
	if view.Index%uint64(t.w.checkEvery) == 0 {
		t.recount(view)
	}
}

// checkCommand checks the result of one command, and records its effect.
func (t *truth) checkCommand(before *state.State, command state.Command, result state.Result, after *state.State) {
	var by model.Caller
	if once, ok := command.(*state.Once); ok {
		if result.Refusal != nil && t.format < model.Format2 { // a receipt of the first format has no code
			result.Refusal = &model.Error{Kind: result.Refusal.Kind, Message: result.Refusal.Message}
		}
		if first, repeated := t.answers[once.ID]; repeated {
			t.w.tally.seen["requests logged again"]++
			if !reflect.DeepEqual(first, result) {
				t.w.fail(actsOnce, "%s was answered with %s, and then with %s", brief{once}, brief{first}, brief{result})
			}
			return
		}
		t.answers[once.ID], by, command = result, once.By, once.Command
	}
	if control, is := command.(*state.Control); is && result.Refusal == nil {
		t.checkControl(before, by, control, len(result.Skipped) > 0, after.Index)
	}
	if result.Refusal != nil || len(result.Skipped) > 0 {
		return
	}
	switch c := command.(type) {
	case *state.Submit:
		t.checkSubmit(before, by, c, result)
	case *state.Enroll:
		if c.Node.Role == model.RoleController {
			t.format = c.Node.Format
		}
	case *state.Modify:
		if j := t.job(c.Target.Job); c.Change.Retries != nil {
			j.retries = max(j.retries, int(*c.Change.Retries))
		}
	case *state.StartStep:
		t.w.tally.seen["exec steps"]++
		a := t.elements(c.Target)[0].current
		a.steps = append(a.steps, step{firstSignal: len(a.signals)})
	case *state.KillStep:
		if a := t.elements(c.Target)[0].current; a != nil && a.id.Serial == c.Serial {
			a.steps[c.Step].killedAt = after.Index
		}
	case *state.Schedule:
		t.scheduled(before, c, after)
	case *state.Lose:
		t.w.tally.seen["hosts lost"]++
		t.struck(t.w.host(c.Worker))
	case *state.Remove:
		t.hostRemoved(c)
	}
}

func (t *truth) checkSubmit(before *state.State, by model.Caller, submit *state.Submit, result state.Result) {
	for _, j := range t.jobs {
		same := submit.Spec.Key != "" && j.Key == submit.Spec.Key && j.owner.UID == by.UID
		if given := result.Job == j.id; given && !same || !given && same && before.Job(j.id) != nil {
			t.w.fail(actsOnce, "a submit with the key %q was given job %d; job %d has the key %q", submit.Spec.Key, result.Job, j.id, j.Key)
		}
	}
	if result.Existing {
		t.w.tally.seen["keys found in use"]++
		return
	}
	for range max(len(submit.Variants), 1) {
		t.w.tally.seen["jobs"]++
		j := &job{Spec: submit.Spec, id: model.JobID(len(t.jobs) + 1), owner: by, retries: int(submit.Spec.Retries)}
		for range j.Array.Size() {
			j.elements = append(j.elements, &element{job: j, held: submit.Hold})
		}
		t.jobs = append(t.jobs, j)
	}
}

func (t *truth) hostRemoved(remove *state.Remove) {
	t.w.tally.seen["hosts removed"]++
	for _, a := range t.live {
		if a.uses(remove.Name) {
			a.removed[remove.Name], a.hostFailed, a.forced = true, true, a.forced || remove.Force
		}
	}
}

// struck notes that a host has failed, so that its jobs may rightly end as lost.
func (t *truth) struck(h *host) {
	for _, a := range t.live {
		a.hostFailed = a.hostFailed || a.uses(h.name)
	}
}
