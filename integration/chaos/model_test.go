package chaos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"

	"xce/fsm/model"
)

type verb string

const (
	submit  verb = "submit"
	read    verb = "read"
	retime  verb = "retime" // job modify --time, which makes the limit a register
	hold    verb = "hold"
	release verb = "release"
	stop    verb = "stop"
	resume  verb = "resume"
	kill    verb = "kill"
)

// request is an operation on the one job that has a name. Only a job with a key
// is submitted more than once.
type request struct {
	verb  verb
	name  string
	held  bool // submit
	limit int  // submit, retime
}

// reply is what the client was told.
type reply struct {
	unknown  bool // it may take effect at any later time, or never
	refused  bool
	existing bool // submit: the key was in use
	id       string
	state    model.State // read: empty if there is no such job
	reason   string      // read: for EXIT
	limit    int
}

type phase uint8

const (
	absent phase = iota
	waiting
	running
	ending // its outcome is settled, but its tasks have not gone
	ended
)

// job is the specification: one job on a machine that does one thing at a time.
type job struct {
	phase         phase
	id            string // empty until a client has been told it
	held, stopped bool
	reason        string
	limit         int
}

// ownEnds are the reasons for which a job may end though nobody killed it.
var ownEnds = []string{"", string(model.Failed), string(model.HostLost), string(model.LaunchFailed)}

// futures returns all that a job may have become with no client's help.
func (j job) futures() []job {
	all := []job{j}
	for i := 0; i < len(all); i++ {
		at := all[i]
		reach := func(phase phase, reason string) {
			next := at
			if next.phase, next.reason = phase, reason; !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
		switch {
		case at.phase == waiting && !at.held && !at.stopped:
			reach(running, "")
		case at.phase == running:
			reach(waiting, "") // recalled, retried or moved
			for _, reason := range ownEnds {
				reach(ending, reason)
			}
		case at.phase == ending:
			reach(ended, at.reason)
		}
	}
	return all
}

// obey returns the job after a request, and the reply to it without the id.
func (j job) obey(r request) (job, reply) {
	switch {
	case r.verb == read:
		return j, j.shown()
	case r.verb == submit && j.phase == absent:
		return job{phase: waiting, held: r.held, limit: r.limit}, reply{}
	case r.verb == submit:
		return j, reply{existing: true}
	case j.phase == absent, j.phase == ended && r.verb != kill, r.verb == hold && j.phase != waiting:
		return j, reply{refused: true}
	case r.verb == retime:
		j.limit = r.limit
	case r.verb == hold, r.verb == release:
		j.held = r.verb == hold
	case r.verb == stop, r.verb == resume:
		j.stopped = r.verb == stop
	case r.verb == kill && j.phase == waiting:
		j.phase, j.reason = ended, string(model.Killed)
	case r.verb == kill && j.phase == running:
		j.phase, j.reason = ending, string(model.Killed)
	}
	return j, reply{}
}

func (j job) shown() reply {
	shown := reply{state: model.Runs, limit: j.limit}
	switch {
	case j.phase == absent:
		return reply{}
	case j.phase == ended && j.reason == "":
		shown.state = model.Done
	case j.phase == ended:
		shown.state, shown.reason = model.Exit, j.reason
	case j.held:
		shown.state = model.Hold
	case j.stopped:
		shown.state = model.Susp
	case j.phase == waiting:
		shown.state = model.Pend
	}
	return shown
}

// step returns the states in which a job may be, given that a request got a reply.
func step(before job, r request, got reply) (possible []any) {
	for _, at := range before.futures() {
		after, want := at.obey(r)
		if got.id != "" {
			if after.id == "" {
				after.id = got.id
			}
			want.id = after.id
		}
		// An operation of unknown outcome never returns, so the checker may put
		// it last, where it is as if it had not happened.
		if got.unknown || got == want {
			possible = append(possible, after)
		}
	}
	return possible
}

func specification() porcupine.Model {
	spec := porcupine.NondeterministicModel{
		Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
			return slices.Collect(maps.Values(byName(history)))
		},
		Init:              func() []any { return []any{job{}} },
		Step:              func(state, in, out any) []any { return step(state.(job), in.(request), out.(reply)) },
		DescribeOperation: func(in, out any) string { return fmt.Sprintf("%+v -> %+v", in, out) },
	}
	return spec.ToModel()
}

func byName(history []porcupine.Operation) map[string][]porcupine.Operation {
	parts := map[string][]porcupine.Operation{}
	for _, op := range history {
		name := op.Input.(request).name
		parts[name] = append(parts[name], op)
	}
	return parts
}
