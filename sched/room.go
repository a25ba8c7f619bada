package sched

import (
	"sort"

	"xce/fsm/model"
	"xce/fsm/state"
)

// room counts, host by host, the tasks of a request that there is room for,
// limits aside. While they are too few, a search of all hosts is in vain.
type room struct {
	request *model.Request
	sites   []site
	claims  []state.Claim
	on      map[string]int64
	total   int64
}

// tallyRoom begins the count, after a search that was short of so many tasks.
func tallyRoom(request *model.Request, sites []site, short int64) *room {
	r := &room{request: request, sites: sites, on: map[string]int64{}}
	for _, site := range sites {
		r.claims = append(r.claims, site.ledger.Claim(request, site.at))
	}
	if short < int64(request.Tasks) || request.Hosts > 1 {
		for host := range candidates(sites[0].ledger, request, leastTasks(request), nil) {
			r.count(host)
		}
	}
	return r
}

// enough counts again on the hosts of a run that has come or gone.
func (r *room) enough(run *model.Run) bool {
	for _, share := range run.Held().Shares {
		r.count(r.sites[0].ledger.Host(share.Host))
	}
	return r.total >= int64(r.request.Tasks)
}

func (r *room) count(host *state.Host) {
	_, asked := r.request.TasksOnHost()
	most := min(int64(asked), max(host.Free(model.Slots), 0)/r.request.PerTask.Get(model.Slots))
	tasks := int64(sort.Search(int(most), func(n int) bool { return !r.holds(host.Name, int32(n+1)) }))
	if tasks < int64(leastTasks(r.request)) {
		tasks = 0
	}
	r.total += tasks - r.on[host.Name]
	r.on[host.Name] = tasks
}

func (r *room) holds(name string, tasks int32) bool {
	for i, site := range r.sites {
		if cause := r.claims[i].Check(site.ledger.Host(name), tasks).Cause; cause != state.Clear && cause != state.OverLimit {
			return false
		}
	}
	return true
}
