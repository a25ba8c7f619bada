package state

import (
	"slices"

	"xce/fsm/model"
)

// owners is what limits match requests by, and are kept per.
type owners struct{ user, queue, project string }

func ownersOf(request *model.Request) owners {
	return owners{request.User, request.Queue, request.Project}
}

// runGroup is the live runs that every limit treats alike, but for their hosts.
type runGroup struct {
	request *model.Request
	held    []model.Allocation
	sums    [2]model.Amounts // for the limits that do not bound memory, and for those that do
}

// recountLimits counts all live runs afresh. There may be a thousand limits and
// many more runs, so each limit is matched once against a group of runs, and once against a host.
func (s *State) recountLimits() {
	s.instances = newTable[Instance, model.Amounts](Instance.compare)
	if len(s.Policy.Limits) == 0 {
		return
	}
	var groups []*runGroup
	byOwners := map[owners]*runGroup{}
	for run := range s.LiveRuns() {
		group := byOwners[ownersOf(run.Request)]
		if group == nil {
			group = &runGroup{request: run.Request}
			groups, byOwners[ownersOf(run.Request)] = append(groups, group), group
		}
		group.held = append(group.held, run.Held())
	}
	for index := range s.Policy.Limits {
		if limit := &s.Policy.Limits[index]; limit.Per.Host || len(limit.Match.Hosts) > 0 {
			s.recountByHost(index, groups)
			continue
		}
		for _, group := range groups {
			if instance, counts := s.instanceFor(index, group.request, ""); counts {
				add(&s.instances, instance, group.sum(&s.Policy.Limits[index]), +1)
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
	for _, held := range g.held {
		for i := range held.Shares {
			*sum = sum.Plus(held.Shares[i].CountedIn(limit), 1)
		}
		if len(held.Shares) > 0 {
			*sum = sum.Plus(held.Pooled, 1).Plus(oneJob, 1)
		}
	}
	return *sum
}

func (s *State) recountByHost(index int, groups []*runGroup) {
	limit := &s.Policy.Limits[index]
	var hosts map[string]bool // that it matches
	for _, group := range groups {
		if !matches(limit, group.request) {
			continue
		}
		if hosts == nil {
			hosts = s.hostsMatching(limit.Match.Hosts)
		}
		for _, held := range group.held {
			counted := false
			for i := range held.Shares {
				if share := &held.Shares[i]; hosts[share.Host] {
					amounts := share.CountedIn(limit)
					if !counted || limit.Per.Host {
						amounts, counted = amounts.Plus(oneJob, 1).Plus(held.Pooled, 1), true
					}
					instance, _ := s.instanceFor(index, group.request, share.Host)
					add(&s.instances, instance, amounts, +1)
				}
			}
		}
	}
}

func (s *State) hostsMatching(patterns []string) map[string]bool {
	hosts := map[string]bool{}
	for host := range s.Hosts() {
		if model.MatchesHost(patterns, host.Name) {
			hosts[host.Name] = true
		}
	}
	return hosts
}

// recountPending counts all waiting elements afresh.
func (s *State) recountPending() {
	s.pending = newTable[Instance, int64](Instance.compare)
	if !slices.ContainsFunc(s.Policy.Limits, boundsPending) {
		return
	}
	waiting := map[owners]int64{}
	for job := range s.unfinished.values() {
		waiting[ownersOf(job.Request)] += int64(job.Waiting.Count())
	}
	for of, count := range waiting { // sums, so their order does not matter
		for instance := range s.pendingInstances(&model.Request{User: of.user, Queue: of.queue, Project: of.project}) {
			update(&s.pending, instance, func(sum int64) (int64, bool) { return sum + count, sum+count != 0 })
		}
	}
}
