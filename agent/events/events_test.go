package events

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// live runs a day's commands on a site, and checks the events of each entry.
func live(t *testing.T) *site {
	s := newSite(t)
	stream := NewStream(s)
	step := func(want string, commands ...state.Command) {
		t.Helper()
		s.log(commands...)
		if got := brief(s.mustRead(stream, api.EventsRequest{From: fmt.Sprint(s.view.Index)})); got != want {
			t.Fatalf("entry %d: got %q, want %q", s.view.Index, got, want)
		}
	}
	step("submitted 1; held 1", submit(ann, "", func(c *state.Submit) { c.Hold, c.Spec.Retries = true, 1 }))
	step("released 1; held 1; released 1", control(model.ActionRelease, "1"), control(model.ActionHold, "1"), control(model.ActionRelease, "1"))
	step("", control(model.ActionRelease, "1"), control(model.ActionKill, "99"))
	step("modified 1", &state.Modify{Target: model.Target{Job: 1}, Change: state.Change{Name: new("better")}})
	step("submitted 2", submit(bob, "", func(c *state.Submit) {
		c.Spec.After = []model.Dependency{{When: model.AfterOK, On: model.Target{Job: 1}}}
	}))
	step("started 1", start(1, 0))
	step("suspended 1; resumed 1", control(model.ActionStop, "1"), control(model.ActionResume, "1"))
	step("requeued 1 failed 3", s.end(1, 0, exited(3)))
	step("started 1", start(1, 0))
	step("ended 1 EXIT failed 4; ended 2 EXIT dependency; requeued 1", s.end(1, 0, exited(4)), control(model.ActionRequeue, "1"))
	step("ended 1 EXIT killed", control(model.ActionKill, "1"))

	step("submitted 3", submit(ann, "1-1000000"))
	step("started 3_1; started 3_2", start(3, 0), start(3, 1))
	step("held 3_[3-1000000]", control(model.ActionHold, "3"))
	step("worker w1 DRAINING", &state.Drain{Worker: "w1"})
	step("ended 3_1 DONE 0", s.end(3, 0, exited(0)))
	step("ended 3_[3-1000000] EXIT killed", control(model.ActionKill, "3"))
	step("ended 3_2 EXIT killed 143; array-ended 3 EXIT; worker w1 DRAINED", s.end(3, 1, exited(143)))
	step("worker w1 OK; worker w1 DRAINED; worker w1 OK",
		&state.Drain{Worker: "w1", Resume: true}, &state.Drain{Worker: "w1"}, &state.Drain{Worker: "w1", Resume: true})
	step("worker w1 RECONCILING", &state.Elected{})
	step("worker w1 OK", s.report())
	step("submitted 4; started 4", submit(bob, ""), start(4, 0))
	step("ended 4 EXIT host-lost; worker w1 REMOVED", &state.Remove{Name: "w1", Force: true})
	step("policy", &state.SetQueue{Name: "normal", Closed: true})
	step("", &state.SetQueue{Name: "normal", Closed: true})
	return s
}

func TestAReaderResumesAfterAnyEventOnAnyController(t *testing.T) {
	s := live(t)
	shared := NewStream(s)
	all := s.mustRead(shared, api.EventsRequest{})
	for i, event := range all[:len(all)-1] {
		for _, stream := range []*Stream{shared, NewStream(s)} {
			if rest := s.mustRead(stream, api.EventsRequest{From: event.Cursor}); !reflect.DeepEqual(rest, all[i+1:]) {
				t.Fatalf("from %s: got %s\nwant %s", event.Cursor, brief(rest), brief(all[i+1:]))
			}
		}
	}
}

func TestFilters(t *testing.T) {
	s := live(t)
	for want, request := range map[string]api.EventsRequest{
		"submitted 2; submitted 4": {User: "bob", Kinds: []api.EventKind{api.EventSubmitted, api.EventWorker}},
		"started 3_2; started 4":   {IDs: []string{"4", "3_[2,9]"}, Kinds: []api.EventKind{api.EventStarted}},
		"":                         {IDs: []string{"3_0", "1_1", "99"}},
		"policy":                   {Kinds: []api.EventKind{api.EventPolicy}},
		"submitted 3; held 3_[3-1000000]; ended 3_[3-1000000] EXIT killed; array-ended 3 EXIT": {IDs: []string{"3_77"}},
	} {
		if got := brief(s.mustRead(NewStream(s), request)); got != want {
			t.Errorf("%+v: got %q, want %q", request, got, want)
		}
	}
}

func TestOnlyTheOwnerSeesWhyALaunchFailed(t *testing.T) {
	s := newSite(t)
	s.log(submit(ann, ""), start(1, 0))
	s.log(s.end(1, 0, model.Status{Outcome: model.JobFault, Code: 127, Detail: "cannot run /home/ann/secret"}))
	stream := NewStream(s)
	for viewer, shown := range map[*model.Caller]bool{&ann: true, {Admin: true}: true, &bob: false, nil: false} {
		events, err := s.read(stream, api.EventsRequest{Kinds: []api.EventKind{api.EventEnded}}, viewer)
		if err != nil || strings.Contains(fmt.Sprint(events), "secret") != shown {
			t.Errorf("%+v sees %+v, %v", viewer, events, err)
		}
	}
}

func TestWhatIsNotKeptIsRefusedNotSkipped(t *testing.T) {
	s := newSite(t)
	warm := NewStream(s)
	s.mustRead(warm, api.EventsRequest{})
	s.log(submit(ann, ""))
	s.compact()
	s.log(submit(ann, ""))
	for _, stream := range []*Stream{warm, NewStream(s)} {
		for from, want := range map[string]model.Kind{"0": model.Expired, "2": model.Expired, "5": model.Conflict, "-1": model.Invalid, "3.x": model.Invalid} {
			if _, err := s.read(stream, api.EventsRequest{From: from}, nil); model.KindOf(err) != want || want == model.Expired && !strings.HasSuffix(err.Error(), "from 3") {
				t.Errorf("from %s: got %v, want %s", from, err, want)
			}
		}
		for from, want := range map[string]string{"": "submitted 2", "3": "submitted 2", "4": "", "now": ""} {
			if got := brief(s.mustRead(stream, api.EventsRequest{From: from})); got != want {
				t.Errorf("from %s: got %q, want %q", from, got, want)
			}
		}
	}
}

// The entries are larger than a page, and together larger than a window.
func TestReadersAtTheirOwnPaceMissNothingAndMemoryIsBounded(t *testing.T) {
	const entries, each = 30, 2500
	s := newSite(t)
	for range entries {
		s.log(bulk(each))
	}
	stream := NewStream(s)
	var readers sync.WaitGroup
	for _, first := range []int{0, 0, 20} {
		readers.Go(func() {
			events, err := s.read(stream, api.EventsRequest{From: fmt.Sprint(2 + first)}, nil)
			if err != nil || len(events) != (entries-first)*each {
				t.Errorf("got %d events, %v", len(events), err)
			}
			for i, event := range events {
				if event.ID != fmt.Sprint(first*each+i+1) {
					t.Errorf("event %d is of job %s", i, event.ID)
					return
				}
			}
		})
	}
	readers.Wait()
	for _, r := range stream.replays {
		if r.size > windowBytes+2*batchBytes {
			t.Errorf("a replay remembers %d bytes", r.size)
		}
	}
}

func TestReplaysAreFew(t *testing.T) {
	s := newSite(t)
	for range maxReplays + 1 {
		s.log(&state.Tick{})
		s.stored[s.view.Index] = s.view
	}
	stream := NewStream(s)
	var last *replay
	for i := range uint64(maxReplays) {
		last, _ = stream.acquire(s.view, s.view.Index-i)
	}
	if _, err := s.read(stream, api.EventsRequest{}, nil); model.KindOf(err) != model.Busy {
		t.Fatalf("with every replay in use: got %v", err)
	}
	last.readers--
	if s.mustRead(stream, api.EventsRequest{}); len(stream.replays) != maxReplays {
		t.Errorf("there are %d replays", len(stream.replays))
	}
}

func TestFollowersShareOneReplay(t *testing.T) {
	s := newSite(t)
	stream := NewStream(s)
	s.mustRead(stream, api.EventsRequest{From: api.FromNow})
	for range 10 {
		s.log(submit(ann, ""))
		for range 5 {
			s.mustRead(stream, api.EventsRequest{From: fmt.Sprint(s.view.Index)})
		}
	}
	if s.loads.Load() != 0 || s.reads.Load() != 10 || len(stream.replays) != 1 || stream.replays[0].state != s.view {
		t.Errorf("%d replays loaded %d states and read %d entries", len(stream.replays), s.loads.Load(), s.reads.Load())
	}
}

func BenchmarkRead(b *testing.B) {
	s := newSite(b)
	for job := range model.JobID(5000) {
		s.log(submit(ann, ""), start(job+1, 0))
		s.log(s.end(job+1, 0, exited(0)))
	}
	events := 0
	for b.Loop() {
		events += len(s.mustRead(NewStream(s), api.EventsRequest{}))
	}
	b.ReportMetric(float64(events)/b.Elapsed().Seconds(), "events/s")
}
