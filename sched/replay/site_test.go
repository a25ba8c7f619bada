package replay

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a seeded cluster. All that must be stripped has SECRET in it, and all
// that must be anonymized has NAMED. Its people first appear in reverse alphabetical order.
type site struct {
	*rand.Rand
	now      *state.State
	entries  []Entry
	sequence uint64
}

var people = []model.Caller{
	{Name: "zoeNAMED", UID: 70003, Groups: []string{"labNAMED"}}, {Name: "kimNAMED", UID: 70002}, {Name: "abeNAMED", UID: 70001},
}

// history records the given number of rounds of a busy cluster, from its first entry.
// Odd seeds have the newest format, and higher ones use more features.
func history(seed uint64, rounds int) *Recording {
	s := site{Rand: rand.New(rand.NewPCG(seed, 0)), now: state.New()}
	policy, zoe := model.DefaultPolicy(), []string{people[0].Name}
	policy.Admins = model.People{Users: zoe}
	policy.Queues = append(policy.Queues, model.Queue{Name: "urgent", Priority: 9, Preempts: []string{"normal"}, Allowed: model.People{Groups: people[0].Groups}})
	policy.Shares.Users = model.AmountsOf(map[string]int64{people[0].Name: 3, people[2].Name: 2})
	policy.Limits = []model.Limit{{Name: "cap", Match: model.Match{Users: zoe}, Per: model.Per{User: true}, Max: slots(3)}}
	policy.Reservations = []model.Reservation{{Name: "course", Hosts: []string{"w2"}, Start: 1, End: model.Time(10 * time.Minute), Users: zoe}}
	if seed > 8 {
		policy.Settings.MaxFinished = 4
		policy.Limits = append(policy.Limits, model.Limit{Name: "backlog", Per: model.Per{User: true}, Max: model.Amounts{{Name: model.Pending, N: 9}}})
	}
	s.log(&state.Elected{}, &state.SetPolicy{Policy: policy})
	var format uint8
	if seed%2 == 1 {
		format = model.NewestFormat
		s.log(&state.Enroll{Node: model.Node{Name: "c1", Role: model.RoleController, Format: format}})
	}
	for _, name := range []string{"w1", "w2"} {
		report := s.report(name)
		report.Offer = &model.Offer{Capacity: slots(3), Format: format}
		s.log(&state.Enroll{Node: model.Node{Name: name, ID: name, Role: model.RoleWorker}}, report)
	}
	for range rounds {
		if s.log(s.anything()); seed > 4 && format >= model.Format2 {
			s.log(s.anythingNew())
		}
		plan := sched.Pass(s.now)
		if s.IntN(4) == 0 { // the log moves on during the pass
			s.log(s.anything())
		}
		if !plan.Empty() {
			s.log(plan)
		}
	}
	s.log(&state.Drain{Worker: "w1", Reason: "ask kimNAMED"})
	return &Recording{Start: state.New(), Entries: s.entries}
}

func slots(n int64) model.Amounts { return model.Amounts{{Name: model.Slots, N: n}} }

func (s *site) log(commands ...state.Command) []state.Result {
	entry := Entry{s.now.Index + 1 + s.Uint64N(2), s.now.Now.Add(time.Duration(1+s.IntN(20)) * time.Second), commands}
	results, _ := s.now.Apply(entry.Index, entry.Time, commands)
	s.entries = append(s.entries, entry)
	return results
}

func (s *site) report(worker string) *state.Report {
	s.sequence++
	return &state.Report{Worker: worker, Boot: "boot", Incarnation: 1, Sequence: s.sequence}
}

func (s *site) anything() state.Command {
	by, secret := people[s.IntN(len(people))], model.TextOf("SECRET")
	launch := &model.Launch{Args: []string{"SECRET"}, Script: secret, Env: secret, Dir: secret, Output: secret, Error: secret}
	launch.Container = &model.Container{Image: "/SECRET", Mounts: []model.Mount{{Source: "/SECRET", Target: "/SECRET"}}, WorkDir: "/SECRET", Name: "SECRET"}
	target := model.Target{Job: max(s.now.LastJob, 5) - model.JobID(s.IntN(5))}
	once := &state.Once{By: by, ID: [16]byte{byte(s.now.Index), byte(s.now.Index >> 8)}}
	switch s.IntN(12) {
	case 0, 1, 2, 3:
		request := &model.Request{User: by.Name, UID: by.UID, Queue: []string{"normal", "normal", "urgent"}[s.IntN(3)], Tasks: 1, PerTask: slots(1 + s.Int64N(2))}
		submit := &state.Submit{Spec: model.Spec{Name: "jobNAMED", Request: request, Launch: launch}}
		if s.IntN(3) == 0 {
			submit.Spec.Key = "SECRET" + string(rune('a'+s.IntN(4)))
		} else if s.IntN(3) == 0 {
			submit.Variants = slices.Repeat([]state.Variant{{Name: "variantNAMED", Args: launch.Args}}, 2)
		}
		once.Command = submit
	case 4:
		once.Command = &state.Control{Action: []model.Action{model.ActionKill, model.ActionRequeue}[s.IntN(2)], Targets: []model.Target{target}}
	case 5:
		once.Command = &state.Modify{Target: target, Change: state.Change{Name: new("modifiedNAMED")}}
	case 6:
		once.Command = &state.StartStep{Target: target, Launch: launch}
	case 7:
		once.Command = &state.Drain{Worker: "w1", Resume: true}
	default:
		report := s.report([]string{"w1", "w2"}[s.IntN(2)])
		for task := range s.now.TasksOn(report.Worker) {
			outcomes := []model.Outcome{model.Exited, model.Exited, model.Exited, model.JobFault}
			if report.Worker == "w1" {
				outcomes = append(outcomes, model.HostFault)
			}
			if s.IntN(2) == 0 {
				report.Tasks = append(report.Tasks, model.Status{
					ID: task.ID, Phase: model.Ended, Outcome: outcomes[s.IntN(len(outcomes))], Code: s.Int32N(2), Detail: "no /SECRET",
				})
			} else if s.now.Format() >= model.Format2 {
				stuck := model.Status{ID: task.ID, Phase: model.Starting, Detail: "opening /SECRET"}
				if s.IntN(4) == 0 {
					stuck.Phase, stuck.Outcome, stuck.Detail = model.Ended, model.Lost, "its lease ran out"
				}
				report.Tasks = append(report.Tasks, stuck)
			}
		}
		return report
	}
	return once
}

// anythingNew returns a command that uses what the second format added.
func (s *site) anythingNew() state.Command {
	by, target := people[s.IntN(len(people))], model.Target{Job: max(s.now.LastJob, 8) - model.JobID(s.IntN(8))}
	by.Admin = by.Name == people[0].Name
	once := &state.Once{By: by, ID: [16]byte{byte(s.now.Index), byte(s.now.Index >> 8)}}
	switch s.IntN(8) {
	case 0:
		request := &model.Request{User: by.Name, UID: by.UID, Project: []string{"", "p", "q"}[s.IntN(3)], Tasks: 1, PerTask: slots(1), Limit: time.Hour}
		once.Command = &state.Submit{Spec: model.Spec{
			Name: []string{"zNAMED", "aNAMED"}[s.IntN(2)], Request: request, Launch: &model.Launch{Input: model.TextOf("SECRET")},
			Array: &model.Array{Spans: []model.Span{{First: 1, Step: 1, Count: 1 + s.Int32N(3)}}}, Frontend: model.Sbatch, Singleton: s.IntN(2) == 0,
			Labels: []model.Label{{Key: "SECRET", Value: "SECRET"}},
		}}
	case 1:
		once.Command = &state.Modify{Target: target, Limit: new(time.Duration(1+s.IntN(9)) * time.Minute), Change: state.Change{Priority: new(s.Int32N(5) - 2)}}
	case 2:
		once.Command = &state.Control{Action: model.ActionHold, Targets: []model.Target{target}, HoldRunning: true}
	case 3:
		once.Command = &state.Control{Action: []model.Action{model.ActionStop, model.ActionRequeue}[s.IntN(2)], Targets: []model.Target{target}}
	default:
		once.Command = &state.Control{Action: []model.Action{model.ActionRelease, model.ActionResume}[s.IntN(2)], All: true, Budget: 1 + s.Int32N(9)}
	}
	return once
}

// from returns what is left of a recording once some entries are applied.
func from(r *Recording, applied int) *Recording {
	start := r.Start.Fork()
	for _, entry := range r.Entries[:applied] {
		start.Apply(entry.Index, entry.Time, entry.Commands)
	}
	return &Recording{Start: start, Entries: r.Entries[applied:]}
}

// written flushes now and then, as a recorder does.
func written(t testing.TB, r *Recording) []byte {
	t.Helper()
	var file bytes.Buffer
	w, err := NewWriter(&file, r.Start)
	check(t, err)
	for i, entry := range r.Entries {
		if check(t, w.Append(entry)); i%4 == 0 {
			check(t, w.Flush())
		}
	}
	check(t, w.Close())
	return file.Bytes()
}

func read(t testing.TB, data []byte) *Recording {
	t.Helper()
	recording, err := Read(bytes.NewReader(data))
	check(t, err)
	return recording
}

// plain returns all that a recording holds, uncompressed.
func plain(t testing.TB, r *Recording) []byte {
	t.Helper()
	data, err := model.Encoding().Marshal(slices.Collect(r.Start.Records()))
	check(t, err)
	for _, entry := range r.Entries {
		encoded, err := fsm.Entry{Time: entry.Time, Commands: entry.Commands}.Encode()
		check(t, err)
		data = append(append(data, byte(entry.Index)), encoded...)
	}
	return data
}
