package events

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

// site is a log in memory, with the state that it leads to.
type site struct {
	t       testing.TB
	view    *state.State
	entries map[uint64][]byte
	stored  map[uint64]*state.State
	reports uint64

	loads, reads atomic.Int64
}

var (
	ann = model.Caller{Name: "ann", UID: 1}
	bob = model.Caller{Name: "bob", UID: 2}
)

// newSite has the worker w1, with four slots.
func newSite(t testing.TB) *site {
	s := &site{t: t, view: state.New(), entries: map[uint64][]byte{}, stored: map[uint64]*state.State{0: state.New()}}
	hello := s.report()
	hello.Offer = &model.Offer{Capacity: model.Amounts{{Name: model.Slots, N: 4}}}
	s.log(&state.Enroll{Node: model.Node{Name: "w1", ID: "w1", Role: model.RoleWorker}}, hello)
	return s
}

func (s *site) StoredIndexes() ([]uint64, error) { return slices.Sorted(maps.Keys(s.stored)), nil }

func (s *site) StateAt(origin uint64) (*state.State, error) {
	s.loads.Add(1)
	if s.stored[origin] == nil {
		return nil, node.ErrCompacted
	}
	return s.stored[origin], nil
}

func (s *site) Logged(after, upTo uint64, visit func(uint64, []byte) bool) (uint64, error) {
	for more := true; more && after < upTo; after++ {
		if s.entries[after+1] == nil {
			return after, node.ErrCompacted
		}
		s.reads.Add(1)
		more = visit(after+1, s.entries[after+1])
	}
	return after, nil
}

func (s *site) log(commands ...state.Command) {
	data, err := fsm.Entry{Time: s.view.Now.Add(time.Second), Commands: commands}.Encode()
	if err != nil {
		s.t.Fatal(err)
	}
	entry, _ := fsm.DecodeEntry(data)
	next := s.view.Fork()
	next.Apply(next.Index+1, entry.Time, entry.Commands)
	s.view, s.entries[next.Index] = next, data
}

// compact forgets all before the present.
func (s *site) compact() {
	clear(s.entries)
	s.stored = map[uint64]*state.State{s.view.Index: s.view}
}

func (s *site) report(tasks ...model.Status) *state.Report {
	s.reports++
	return &state.Report{Worker: "w1", Boot: "boot", Incarnation: 1, Sequence: s.reports, Seen: s.view.Index, Tasks: tasks}
}

// end reports that an element's task is over.
func (s *site) end(job model.JobID, elem int32, status model.Status) *state.Report {
	status.ID, status.Phase = model.TaskID{Run: s.view.Run(model.Ref{Job: job, Elem: elem}).ID}, model.Ended
	return s.report(status)
}

func exited(code int32) model.Status { return model.Status{Outcome: model.Exited, Code: code} }

func submit(by model.Caller, array string, edits ...func(*state.Submit)) *state.Submit {
	command := &state.Submit{Spec: model.Spec{
		Name: "work", Launch: &model.Launch{Args: []string{"work"}},
		Request: &model.Request{User: by.Name, UID: by.UID, Hosts: 1, Tasks: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}},
	}}
	if array != "" {
		command.Spec.Array, _ = model.ParseArray(array)
	}
	for _, edit := range edits {
		edit(command)
	}
	return command
}

func bulk(count int) *state.Submit {
	return submit(ann, "", func(c *state.Submit) { c.Variants = make([]state.Variant, count) })
}

func start(job model.JobID, elem int32) *state.Schedule {
	return &state.Schedule{Start: []state.Start{{Ref: model.Ref{Job: job, Elem: elem}, Parts: []state.HostTasks{{Host: "w1", Tasks: 1}}}}}
}

func control(action model.Action, id string) *state.Control {
	target, _ := model.ParseTarget(id)
	return &state.Control{Action: action, Targets: []model.Target{target}}
}

// read returns all pages up to the present.
func (s *site) read(stream *Stream, request api.EventsRequest, viewer *model.Caller) (events []api.Event, err error) {
	query, err := NewQuery(request, viewer)
	for page := (api.EventsReply{Cursor: request.From, More: true}); err == nil && page.More; {
		page, err = stream.Read(s.view, page.Cursor, query)
		events = append(events, page.Events...)
	}
	return events, err
}

func (s *site) mustRead(stream *Stream, request api.EventsRequest) []api.Event {
	s.t.Helper()
	events, err := s.read(stream, request, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	return events
}

func brief(events []api.Event) string {
	lines := make([]string, len(events))
	for i, e := range events {
		lines[i] = fmt.Sprintln(e.Kind, e.ID, e.Worker, e.State, e.Reason)
		if e.ExitCode != nil {
			lines[i] += fmt.Sprint(*e.ExitCode)
		}
		lines[i] = strings.Join(strings.Fields(lines[i]), " ")
	}
	return strings.Join(lines, "; ")
}
