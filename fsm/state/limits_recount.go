package state

import (
	"maps"
	"slices"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// owners is what limits match requests by, and are kept per.
type owners struct{ user, queue, project string }

func ownersOf(request *model.Request) owners {
	return owners{request.User, request.Queue, request.Project}
}

// runGroup is the live runs that every limit treats alike, but for their hosts.
type runGroup struct {
	request *model.Request
	runs    []*countedRun
	sums    [2]model.Amounts // for the limits that do not bound memory, and for those that do
	matched bool             // by the limit that is being counted
}

type countedRun struct {
	group *runGroup
	held  model.Allocation
	once  model.Amounts // the job itself, and its licences
	in    *model.Limit  // the last limit in which those were counted
}

type countedShare struct {
	run   *countedRun
	share *model.Share
}

// recountLimits counts all live runs afresh. There may be a thousand limits and
// many more runs, so each limit is matched once against a group of runs, and once against a host.
func (s *State) recountLimits() {
	s.instances = cow.New[Instance, model.Amounts](Instance.compare)
	if len(s.Policy.Limits) == 0 {
		return
	}
	groups, byHost := map[owners]*runGroup{}, map[string][]countedShare{}
	for live := range s.LiveRuns() {
		group := groups[ownersOf(live.Request)]
		if group == nil {
			group = &runGroup{request: live.Request}
			groups[ownersOf(live.Request)] = group
		}
		run := &countedRun{group: group, held: live.Held()}
		group.runs, run.once = append(group.runs, run), oneJob.Plus(run.held.Pooled, 1)
		for i, share := range run.held.Shares {
			byHost[share.Host] = append(byHost[share.Host], countedShare{run, &run.held.Shares[i]})
		}
	}
	hosts := slices.Sorted(maps.Keys(byHost))
	for index := range s.Policy.Limits {
		limit := &s.Policy.Limits[index]
		byHosts := limit.Per.Host || len(limit.Match.Hosts) > 0
		for _, group := range groups { // these are sums, so their order does not matter
			if group.matched = matches(limit, group.request); group.matched && !byHosts {
				instance, _ := s.instanceFor(index, group.request, "")
				add(&s.instances, instance, group.sum(limit), +1)
			}
		}
		for _, host := range hosts {
			if byHosts && model.MatchesHost(limit.Match.Hosts, host) {
				s.recountOn(index, host, byHost[host])
			}
		}
	}
}

func (g *runGroup) sum(limit *model.Limit) model.Amounts {
	sum := &g.sums[0]
	if _, boundsMem := limit.Max.Lookup(model.Mem); boundsMem {
		sum = &g.sums[1]
	}
	if *sum != nil {
		return *sum
	}
	for _, run := range g.runs {
		for i := range run.held.Shares {
			*sum = sum.Plus(run.held.Shares[i].CountedIn(limit), 1)
		}
		if len(run.held.Shares) > 0 {
			*sum = sum.Plus(run.once, 1)
		}
	}
	return *sum
}

func (s *State) recountOn(index int, host string, shares []countedShare) {
	limit := &s.Policy.Limits[index]
	var open Instance
	var sum model.Amounts
	for _, held := range shares {
		if !held.run.group.matched {
			continue
		}
		instance, _ := s.instanceFor(index, held.run.group.request, host)
		if instance != open && sum != nil {
			add(&s.instances, open, sum, +1)
			sum = nil
		}
		if open, sum = instance, sum.Plus(held.share.CountedIn(limit), 1); limit.Per.Host || held.run.in != limit {
			sum, held.run.in = sum.Plus(held.run.once, 1), limit
		}
	}
	if sum != nil {
		add(&s.instances, open, sum, +1)
	}
}

// recountPending counts all waiting elements afresh.
func (s *State) recountPending() {
	s.pending = cow.New[Instance, int64](Instance.compare)
	if !slices.ContainsFunc(s.Policy.Limits, boundsPending) {
		return
	}
	waiting := map[owners]int64{}
	for job := range s.unfinished.Values() {
		waiting[ownersOf(job.Request)] += int64(job.Waiting.Count())
	}
	for of, count := range waiting { // sums, so their order does not matter
		for instance := range s.pendingInstances(&model.Request{User: of.user, Queue: of.queue, Project: of.project}) {
			cow.Update(&s.pending, instance, func(sum int64) (int64, bool) { return sum + count, sum+count != 0 })
		}
	}
}
