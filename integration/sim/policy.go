package sim

import (
	"fmt"
	"time"

	"xce/fsm/model"
)

const licence = "licence"

var (
	queues   = []string{"normal", "urgent", "low"}
	projects = []string{"", "chips", "maps"}
)

// openPolicy lets every job of the workload start.
func openPolicy(workerTimeout time.Duration) *model.Policy {
	policy := model.DefaultPolicy()
	policy.Settings.WorkerTimeout, policy.Settings.KillGrace = workerTimeout, time.Second
	policy.Resources = model.Amounts{{Name: licence, N: 2}}
	policy.Queues = []model.Queue{{Name: "normal", Default: true}, {Name: "urgent", Priority: 10}, {Name: "low", Priority: -10}}
	return policy
}

const (
	shortestTimeout = 3 * time.Second
	longestGrace    = 5 * time.Second
)

func (w *world) newPolicy() *model.Policy {
	policy := openPolicy(shortestTimeout * pick[time.Duration](w, 1, 2, 2, 4, 8))
	policy.Scheduler.Policy = pick(w, model.PolicyDefault, model.PolicyDefault, model.PolicyEASY, model.PolicyFCFS)
	policy.Settings.KillGrace = pick(w, 0, time.Second, longestGrace)
	policy.Resources[0].N = int64(w.between(1, 3))
	policy.Shares = model.Shares{
		Projects: model.Amounts{{Name: "chips", N: int64(w.between(1, 4))}},
		Users:    model.Amounts{{Name: "ann", N: int64(w.between(1, 4))}},
		HalfLife: pick(w, 5*time.Second, time.Hour),
	}
	if w.sometimes("short keep_finished") {
		policy.Settings.KeepFinished = w.upTo(5 * time.Second)
	}
	if w.sometimes("small max_finished") {
		policy.Settings.MaxFinished = int64(w.between(1, 4))
	}
	if w.sometimes("licence withdrawn") {
		policy.Resources = nil
	}
	w.varyQueues(policy)
	for i := range pick(w, 0, 0, 1, 3) {
		policy.Limits = append(policy.Limits, w.newLimit(fmt.Sprint("limit", i)))
	}
	if w.sometimes("reservation") {
		start := max(w.raft.view.Now, epoch).Add(w.upTo(15 * time.Second))
		policy.Reservations = []model.Reservation{{
			Name: "window", Start: start, End: start.Add(time.Second + w.upTo(15*time.Second)),
			Hosts: pick(w, nil, []string{"w1"}, []string{"w[23]"}), Users: pick(w, nil, []string{"ann"}),
		}}
	}
	return policy
}

func (w *world) varyQueues(policy *model.Policy) {
	normal, urgent, low := &policy.Queues[0], &policy.Queues[1], &policy.Queues[2]
	if w.percent(60) {
		urgent.Preempts, normal.Preempts = []string{"normal", "low"}, pick(w, nil, []string{"low"})
	}
	if w.sometimes("queue defaults") {
		normal.DefaultTime, normal.DefaultMem = 8*time.Second, gibibyte
	}
	if w.sometimes("queue bounds") {
		low.MaxTime, low.Require = 6*time.Second, []model.Label{fastDisk}
	}
	if w.sometimes("queue deleted") && normal.Preempts == nil && urgent.Preempts == nil {
		policy.Queues = policy.Queues[:2]
	}
}

func (w *world) newLimit(name string) model.Limit {
	some := func(names ...string) []string {
		if w.percent(25) {
			return []string{pick(w, names...)}
		}
		return nil
	}
	limit := model.Limit{
		Name:  name,
		Match: model.Match{Users: some("ann", "bob"), Queues: some(queues...), Projects: some(projects[1:]...), Hosts: some("w1", "w[12]")},
		Per:   model.Per{User: w.percent(30), Queue: w.percent(30), Project: w.percent(30), Host: w.percent(30)},
	}
	most := map[string]int64{}
	for range w.between(1, 2) {
		resource := pick(w, model.Slots, model.Slots, model.Mem, model.Jobs, model.GPU, licence)
		if most[resource] = pick[int64](w, 0, 1, 2, 2, 3, 4, 6); resource == model.Mem {
			most[resource] *= gibibyte
		}
	}
	limit.Max = model.AmountsOf(most)
	return limit
}
