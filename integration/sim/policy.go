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

func (sim *simulation) newPolicy() *model.Policy {
	policy := openPolicy(shortestTimeout * pick[time.Duration](sim, 1, 2, 2, 4, 8))
	policy.Scheduler.Policy = pick(sim, model.PolicyDefault, model.PolicyDefault, model.PolicyEASY, model.PolicyFCFS)
	policy.Settings.KillGrace = pick(sim, 0, time.Second, longestGrace)
	policy.Resources[0].N = int64(sim.between(1, 3))
	policy.Shares = model.Shares{
		Projects: model.Amounts{{Name: "chips", N: int64(sim.between(1, 4))}},
		Users:    model.Amounts{{Name: "ann", N: int64(sim.between(1, 4))}},
		HalfLife: pick(sim, 5*time.Second, time.Hour),
	}
	if sim.sometimes("short keep_finished") {
		policy.Settings.KeepFinished = sim.upTo(5 * time.Second)
	}
	if sim.sometimes("small max_finished") {
		policy.Settings.MaxFinished = int64(sim.between(1, 4))
	}
	if sim.sometimes("licence withdrawn") {
		policy.Resources = nil
	}
	sim.varyQueues(policy)
	for i := range pick(sim, 0, 0, 1, 3) {
		policy.Limits = append(policy.Limits, sim.newLimit(fmt.Sprint("limit", i)))
	}
	if sim.sometimes("reservation") {
		start := max(sim.raft.view.Now, epoch).Add(sim.upTo(15 * time.Second))
		policy.Reservations = []model.Reservation{{
			Name: "window", Start: start, End: start.Add(time.Second + sim.upTo(15*time.Second)),
			Hosts: pick(sim, nil, []string{"w1"}, []string{"w[23]"}), Users: pick(sim, nil, []string{"ann"}),
		}}
	}
	return policy
}

func (sim *simulation) varyQueues(policy *model.Policy) {
	normal, urgent, low := &policy.Queues[0], &policy.Queues[1], &policy.Queues[2]
	if sim.percent(60) {
		urgent.Preempts, normal.Preempts = []string{"normal", "low"}, pick(sim, nil, []string{"low"})
	}
	if sim.sometimes("queue defaults") {
		normal.DefaultTime, normal.DefaultMem = 8*time.Second, gibibyte
	}
	if sim.sometimes("queue bounds") {
		low.MaxTime, low.Require = 6*time.Second, []model.Label{fastDisk}
	}
	if sim.sometimes("queue deleted") && normal.Preempts == nil && urgent.Preempts == nil {
		policy.Queues = policy.Queues[:2]
	}
}

func (sim *simulation) newLimit(name string) model.Limit {
	some := func(names ...string) []string {
		if sim.percent(25) {
			return []string{pick(sim, names...)}
		}
		return nil
	}
	limit := model.Limit{
		Name:  name,
		Match: model.Match{Users: some("ann", "bob"), Queues: some(queues...), Projects: some(projects[1:]...), Hosts: some("w1", "w[12]")},
		Per:   model.Per{User: sim.percent(30), Queue: sim.percent(30), Project: sim.percent(30), Host: sim.percent(30)},
	}
	most := map[string]int64{}
	for range sim.between(1, 2) {
		resource := pick(sim, model.Slots, model.Slots, model.Mem, model.Jobs, model.GPU, licence)
		if most[resource] = pick[int64](sim, 0, 1, 2, 2, 3, 4, 6); resource == model.Mem {
			most[resource] *= gibibyte
		}
	}
	limit.Max = model.AmountsOf(most)
	return limit
}
