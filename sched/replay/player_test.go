package replay

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

func TestVerifyNamesAnAlteredDecision(t *testing.T) {
	for want, doctor := range map[string]func(*state.Schedule){
		`on w9", and is now "start job`:          func(plan *state.Schedule) { plan.Start[0].Parts[0].Host = "w9" },
		`recorded as "nothing more", and is now`: func(plan *state.Schedule) { plan.Start = nil },
		`recorded as "evict job 1 (placement 1)`: func(plan *state.Schedule) { plan.Evict = []model.RunID{{Ref: model.Ref{Job: 1}, Serial: 1}} },
		"not among those before it":              func(plan *state.Schedule) { plan.ViewIndex += 50 },
	} {
		recording := history(1, 60)
		doctor(recording.Sessions()[2].Plan)
		same, err := read(t, written(t, recording)).Verify()
		if same != 2 || err == nil || !strings.HasPrefix(err.Error(), "session 3 differs") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d, %v; want session 3 and %s", same, err, want)
		}
	}
}

func TestVerifyPassesOverAViewFromBeforeTheStart(t *testing.T) {
	whole := history(1, 100)
	late := slices.IndexFunc(whole.Sessions(), func(s Session) bool { return s.Plan.ViewIndex < whole.Entries[s.Entry-1].Index })
	rest := from(whole, whole.Sessions()[late].Entry)
	if same, err := rest.Verify(); err != nil || same != len(rest.Sessions())-1 {
		t.Errorf("%d of %d sessions are the same: %v", same, len(rest.Sessions()), err)
	}
}

func TestVersionsAreThoseOfTheControllers(t *testing.T) {
	var recording Recording
	for i, node := range []model.Node{
		{Name: "c1", Role: model.RoleController, Version: "v1"}, {Name: "w1", Role: model.RoleWorker, Version: "v0"},
		{Name: "c2", Role: model.RoleController, Version: "v1"}, {Name: "c1", Role: model.RoleController, Version: "v2"},
	} {
		recording.Entries = append(recording.Entries, Entry{uint64(i + 1), 1, []state.Command{&state.Enroll{Node: node}}})
	}
	recording.Start = state.New()
	if got := from(&recording, 2).Versions(); !slices.Equal(got, []string{"v1", "v2"}) {
		t.Errorf("got %v", got)
	}
}

func TestSeekingAgreesWithStepping(t *testing.T) {
	recording := history(2, 300)
	contents := func(view *state.State) []byte { return plain(t, &Recording{Start: view}) }
	stepper := NewPlayer(recording)
	views := []*state.State{stepper.View()}
	for stepper.At() < stepper.End() {
		stepper.Step()
		views = append(views, stepper.View())
	}
	if !bytes.Equal(contents(stepper.View()), contents(from(recording, len(recording.Entries)).Start)) {
		t.Error("stepping does not reach the end")
	}
	seeker, random := NewPlayer(recording), rand.New(rand.NewPCG(1, 0))
	for range 30 {
		if seeker.Seek(random.IntN(len(views)+10) - 5); !bytes.Equal(contents(seeker.View()), contents(views[seeker.At()])) {
			t.Fatalf("seeking to %d gives another state", seeker.At())
		}
	}
	if kept := len(stepper.checkpoints); kept > maxCheckpoints {
		t.Errorf("%d checkpoints are kept", kept)
	}
}

func TestEveryChangeOfAJobIsDescribed(t *testing.T) {
	player := NewPlayer(history(3, 200))
	var events []Event
	for player.At() < player.End() {
		events = append(events, player.Step()...)
	}
	for job := range player.View().Jobs(0) {
		story := ""
		for _, event := range events {
			if event.Concerns(model.Target{Job: job.ID}) {
				story += event.Text + "\n"
			}
		}
		if strings.Count(story, " arrives ") != 1 || strings.Count(story, " starts on ") != int(job.Placed) ||
			strings.Contains(story, " ends as ") != job.Finished() {
			t.Errorf("job %d was placed %d times (finished: %v), but:\n%s", job.ID, job.Placed, job.Finished(), story)
		}
	}
}

func TestAControlInPartsIsDescribedOnceForEachJob(t *testing.T) {
	for _, control := range []*state.Control{{All: true}, {Targets: []model.Target{{Job: 1}, {Job: 2}, {Job: 3}}}} {
		s, by := site{Rand: rand.New(rand.NewPCG(1, 0)), now: state.New()}, people[0]
		spec := model.Spec{Request: &model.Request{User: by.Name, UID: by.UID, Tasks: 1, PerTask: slots(1)}, Launch: &model.Launch{}}
		s.log(&state.Once{By: by, Command: &state.Submit{Spec: spec, Variants: make([]state.Variant, 3)}})
		control.Action = model.ActionHold
		parts := byte(0)
		_, err := control.InParts(func(part *state.Control) (state.Result, error) {
			parts, part.Budget = parts+1, 1
			return s.log(&state.Once{ID: [16]byte{parts}, By: by, Command: part})[0], nil
		})
		check(t, err)
		told := 0
		for _, event := range NewPlayer(&Recording{Start: state.New(), Entries: s.entries}).Step() {
			told += strings.Count(event.Text, "asks to hold")
		}
		if parts != 3 || told != 3 {
			t.Errorf("%+v: %d parts told of %d holds; want 3 of each", control, parts, told)
		}
	}
}
