//go:build full

package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

var (
	seed     = flag.Uint64("seed", 1, "chooses the faults and the work")
	duration = flag.Duration("duration", time.Minute, "how long the faults go on; longer if some kind has yet to come up")
)

const userCount = 12

func TestChaos(t *testing.T) {
	s := newSite(t)
	var sockets []string
	for i := range 3 {
		sockets = append(sockets, s.addController(fmt.Sprint("c", i+1)).Socket)
	}
	s.controllers[0].Apply(fmt.Sprintf("settings: {worker_timeout: %v, kill_grace: 1s, trust_worker_root: true}", workerTimeout))
	for i := range 4 {
		sockets = append(sockets, s.addWorker(fmt.Sprint("w", i+1), "--slots", "12").Socket)
	}
	u := newUsers(t, s.Work, sockets)
	stream := func(n int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(n))) }

	ctx, cancel := context.WithCancel(t.Context())
	until := time.Now().Add(*duration)
	var working, failing sync.WaitGroup
	for user := range userCount {
		working.Go(func() { u.work(ctx, user, stream(user)) })
	}
	var ofControllers, ofWorkers []string
	failing.Go(func() { ofControllers = s.torment(until, stream(-1), controllerFaults, s.leader) })
	failing.Go(func() {
		random := stream(-2)
		ofWorkers = s.torment(until, random, workerFaults, func() *host { return s.workers[random.IntN(len(s.workers))] })
	})
	failing.Wait()
	cancel()
	working.Wait()
	t.Logf("seed %d, faults: %s", *seed, tally(slices.Concat(ofControllers, ofWorkers)))

	for _, node := range s.Nodes() {
		node.AwaitReady()
	}
	jobs := settle(s, u)
	s.controllers[0].AwaitIdle()
	rig.Eventually(t, "every task's processes to be gone", func() bool { return len(liveTasks(t, s.Work)) == 0 })
	checkJobs(t, u, jobs, readJournal(t, s.Work))
	checkHistory(t, u)
}

// settle lets every job come to its end, and returns them all. Its last reads
// tie the history to what really became of each.
func settle(s *site, u *users) []api.Job {
	do := func(v verb, p plan) { u.do(userCount, u.nodes[0], rig.Patience, v, p) }
	var unfinished []api.Job
	defer func() {
		for _, job := range unfinished {
			s.t.Logf("job %s (%s) is %s on %v: %s %s", job.ID, job.Name, job.State, job.Hosts, job.Reason, job.Detail)
		}
	}()
	rig.Eventually(s.t, "every job to end", func() bool {
		unfinished = s.controllers[0].Jobs()
		for _, p := range u.plans {
			at := slices.IndexFunc(unfinished, func(job api.Job) bool { return job.Name == p.Name })
			if at >= 0 && (p.seconds == endless || unfinished[at].State == model.Hold || unfinished[at].State == model.Susp) {
				u.letGo(p, do)
			}
		}
		return len(unfinished) == 0
	})
	for _, p := range u.plans {
		do(read, p)
	}
	return s.controllers[0].Jobs("--all")
}

func tally(names []string) string {
	counts := map[string]int{}
	for _, name := range names {
		counts[name]++
	}
	text := fmt.Sprint(len(names), " in all")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		text += fmt.Sprintf(", %d %s", counts[name], name)
	}
	return text
}
