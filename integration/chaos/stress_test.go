//go:build full

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"xce/integration/rig"
)

// stressPolicy has every kind of policy, and lets records expire so that the state can level off.
const stressPolicy = `
settings: {worker_timeout: %v, kill_grace: 1s, keep_finished: 3m}
resources: {licence: 6}
queues:
  - {name: normal, default: true, priority: 10, default_time: 10m, default_mem: 64M}
  - {name: spare, default_time: 10m}
  - {name: urgent, priority: 100, max_time: 10m, preempts: [normal, spare]}
shares: {projects: {chip: 3, ml: 1}, half_life: 5m}
limits:
  - {name: per-user, per: [user], max: {slots: %d, gpu: 4}}
  - {name: per-host, per: [project, host], match: {queues: [normal]}, max: {mem: 512M}}
reservations:
  - {name: window, hosts: [w4], start: %s, duration: 20s}
`

const (
	firstUID    = 61000
	stressUsers = 6
	calm        = 15 * time.Second // before each fault, so that work gets done
)

// BenchmarkStress runs mixed work under faults for -duration. It checks the
// promises as it goes, and that nothing grows on the nodes that are never killed.
func BenchmarkStress(b *testing.B) {
	s := newSite(b)
	for i := range 3 {
		s.controllers = append(s.controllers, s.add(rig.Spec{Name: fmt.Sprint("c", i+1), Flags: []string{"--http", metricsAddr}}))
	}
	for i := range 4 {
		s.addWorker(fmt.Sprint("w", i+1), "--slots", "8", "--mem", "2G", "--resource", "gpu=2", "--http", metricsAddr)
	}
	s.controllers[0].Apply(fmt.Sprintf(stressPolicy, workerTimeout, 12, "2000-01-01T00:00:00Z"))

	ctx, cancel := context.WithTimeout(b.Context(), *duration)
	defer cancel()
	until, _ := ctx.Deadline()
	var all sync.WaitGroup
	var faults, outcomes notebook
	streams := uint64(0)
	spawn := func(run func(*rand.Rand)) {
		streams++
		random := rand.New(rand.NewPCG(*seed, streams))
		all.Go(func() { run(random) })
	}
	for i := range 2 * stressUsers {
		spawn(func(random *rand.Rand) {
			v := visitor{site: s, uid: firstUID + i%stressUsers, random: random}
			for n := 0; ctx.Err() == nil; n++ {
				outcomes.add(v.runErrand(fmt.Sprintf("e%d-%d", i, n))...)
			}
		})
	}
	spawn(func(random *rand.Rand) { visitor{site: s, random: random}.administer(ctx) })
	spawn(func(random *rand.Rand) { visitor{site: s, uid: firstUID, random: random}.fillLog(ctx) })
	spawn(func(random *rand.Rand) { visitor{site: s, random: random}.recordAndVerify(ctx) })

	torment := func(deck []fault, victims ...*host) {
		spawn(func(random *rand.Rand) {
			faults.add(s.torment(until, random, deck, func() *host {
				pause(ctx, between(random, calm, 2*calm))
				if victims == nil {
					return s.leader()
				}
				return victims[random.IntN(len(victims))]
			})...)
		})
	}
	survivable := func(deck []fault) []fault {
		return slices.DeleteFunc(slices.Clone(deck), func(f fault) bool {
			return strings.Contains(f.name, "killed") || strings.Contains(f.name, "disk full")
		})
	}
	torment(survivable(controllerFaults))
	torment([]fault{{"controller killed", 0, crash}}, s.controllers[2])
	torment(survivable(workerFaults), s.workers[:2]...)
	torment(workerFaults, s.workers[2:]...)

	gauges := watch(ctx, slices.Concat(s.controllers[:2], s.workers[:2]))
	all.Wait()
	fmt.Printf("faults: %s\njobs and elements: %s\n", tally(faults.names), tally(outcomes.names))
	gauges.judge(b)

	for _, node := range s.Nodes() {
		node.AwaitReady()
	}
	s.controllers[0].AwaitIdle()
	s.controllers[0].Must("cluster", "check")
}

// notebook collects names from several goroutines.
type notebook struct {
	mu    sync.Mutex
	names []string
}

func (n *notebook) add(names ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.names = append(n.names, names...)
}
