package state

import (
	"cmp"

	"xce/fsm/model"
)

// A job that names no memory reserves none. So that it escapes neither max_mem nor
// a limit on memory, it is capped as it is placed, and limits count the cap. Apart
// from the limits that single out hosts, the cap does not depend on which hosts it
// gets, so a job that is promised room under a limit needs no more when it starts.

// namesNoMem reports whether a request leaves its memory open. An amount that is listed
// as 0 does not: that is how the scheduler asks about the least of several jobs.
func namesNoMem(request *model.Request) bool {
	_, listed := request.PerTask.Lookup(model.Mem)
	return !listed && !request.AllMem && request.PerHost.Get(model.Mem) == 0
}

// everyHost stands for the hosts of a job, before they are chosen.
const everyHost = ""

// memCap returns the most memory that a job which names none may use on a host,
// with so many tasks and slots there, or 0 if nothing bounds it. For everyHost and
// all its tasks, that is no more than the sum over any hosts that it could get.
func (c *Claim) memCap(host string, tasks int32, slots int64) (most int64) {
	if !c.openMem {
		return 0
	}
	lower := func(bound int64) {
		if bound > 0 {
			most = min(cmp.Or(most, bound), bound)
		}
	}
	l, request, limited := c.ledger, c.request, false
	for i := range l.Policy.Limits {
		limit := &l.Policy.Limits[i]
		allowed, bounds := limit.Max.Lookup(model.Mem)
		if !bounds || !matches(limit, request) || host != everyHost && !model.MatchesHost(limit.Match.Hosts, host) {
			continue
		}
		if limited = true; limit.Per.Host {
			lower(allowed)
		} else {
			lower(memTimes(allowed/int64(request.Tasks), int64(tasks)))
		}
	}
	if queue := l.Policy.Queue(request.Queue); queue != nil {
		lower(memTimes(queue.MaxMem, int64(tasks)))
		if request.Exclusive && queue.DefaultMemPerSlot > 0 {
			lower(memTimes(queue.DefaultMemPerSlot, slots))
			return most
		}
	}
	if limited {
		lower(l.memShare(slots))
		return max(most, 1) // which a limit of 0 refuses
	}
	return most
}

// memShare returns so many slots' share of the cluster's memory.
func (l *Ledger) memShare(slots int64) int64 {
	return memTimes(l.capacity.Get(model.Mem)/max(l.capacity.Get(model.Slots), 1), slots)
}

// memTimes multiplies, up to the most that a job may ask for.
func memTimes(each, n int64) int64 {
	if n > 0 && each > model.MaxAmount/n {
		return model.MaxAmount
	}
	return each * n
}

// counted returns what a limit would count of a resource for so many tasks on a host.
func (c *Claim) counted(resource string, host *Host, tasks int32) int64 {
	if resource == model.Mem && c.openMem {
		return c.memCap(host.Name, tasks, c.slotsForMem(host, tasks))
	}
	return c.need(resource, host, tasks)
}

// slotsForMem returns the slots by which a cap is reckoned. Those that only fill up a core depend on the host, so they do not count.
func (c *Claim) slotsForMem(host *Host, tasks int32) int64 {
	if c.request.Exclusive {
		return c.need(model.Slots, host, tasks)
	}
	return int64(tasks) * c.request.PerTask.Get(model.Slots)
}

// capMem gives a share its cap or, if nothing bounds it, an estimate.
func (c *Claim) capMem(host *Host, share *model.Share) {
	if !c.openMem {
		return
	}
	slots := c.slotsForMem(host, share.Tasks)
	if share.MemCap = c.memCap(share.Host, share.Tasks, slots); share.MemCap == 0 {
		share.MemEstimate = c.ledger.memShare(slots)
	}
}
