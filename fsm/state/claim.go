package state

import (
	"slices"

	"xce/fsm/model"
)

// Claim builds one job's allocation, host by host, and is the only judge of
// what may go where. The scheduler searches with it, `why` reports its
// obstacles, and the state asks it again as it applies a placement.
type Claim struct {
	ledger   *Ledger
	request  *model.Request
	at       model.Time
	perHost  model.Amounts
	labels   []model.Label // that its queue requires
	openMem  bool          // see claim_memory.go
	admitted bool
	taken    model.Allocation
	spent    []model.Amounts // by limit: what the hosts taken so far add to an instance that spans hosts
}

// Claim begins an allocation for a job that would start at the given time.
func (l *Ledger) Claim(request *model.Request, at model.Time) Claim {
	claim := Claim{ledger: l, request: request, at: at, openMem: l.format >= model.Format2 && namesNoMem(request)}
	if queue := l.Policy.Queue(request.Queue); queue != nil {
		claim.labels = queue.Require
	}
	for _, amount := range request.PerHost {
		if _, pooled := l.Policy.Resources.Lookup(amount.Name); pooled {
			claim.taken.Pooled = append(claim.taken.Pooled, amount)
		} else {
			claim.perHost = append(claim.perHost, amount)
		}
	}
	return claim
}

// Admit checks what does not depend on the choice of hosts: cluster-wide
// resources, and limits that span all hosts.
func (c *Claim) Admit() Obstacle {
	l, request := c.ledger, c.request
	for index := range l.Policy.Limits {
		limit := &l.Policy.Limits[index]
		if !spansAllHosts(limit) {
			continue
		}
		instance, counts := l.instanceFor(index, request, "")
		if !counts {
			continue
		}
		used := l.instances.get(instance)
		for _, most := range limit.Max {
			need := c.once(most.Name) + int64(request.Tasks)*request.PerTask.Get(most.Name) +
				int64(max(request.Hosts, 1))*c.perHost.Get(most.Name)
			if most.Name == model.Mem {
				need += c.memCap(everyHost, request.Tasks, request.Width())
			}
			if need > 0 && used.Get(most.Name)+need > most.N {
				return Obstacle{OverLimit, most.Name, instance, used.Get(most.Name), most.N, need}
			}
		}
	}
	for _, need := range c.taken.Pooled {
		if used, capacity := l.pooled.Get(need.Name), l.Capacity(need.Name); used+need.N > capacity {
			return Obstacle{Cause: PoolFull, Name: need.Name, Used: used, Capacity: capacity, Need: need.N}
		}
	}
	c.admitted = true
	return Obstacle{}
}

func spansAllHosts(limit *model.Limit) bool { return !limit.Per.Host && len(limit.Match.Hosts) == 0 }

// once returns what the job adds to an instance however many of its hosts count there.
func (c *Claim) once(resource string) int64 {
	if resource == model.Jobs {
		return 1
	}
	return c.taken.Pooled.Get(resource)
}

// Check returns what keeps so many of the job's tasks off a host.
func (c *Claim) Check(host *Host, tasks int32) Obstacle {
	if obstacle := c.suits(host, tasks); obstacle.Cause != Clear {
		return obstacle
	}
	if state := host.State(); state != model.WorkerOK {
		return Obstacle{Cause: NotOK, Name: string(state)}
	}
	if reservation := c.reservedBy(host); reservation != nil {
		return Obstacle{Cause: Reserved, Name: reservation.Name}
	}
	for _, amounts := range [...]model.Amounts{c.request.PerTask, c.perHost} {
		for _, amount := range amounts {
			// A host that has shrunk may have less than none free, which does not hinder a need of none.
			if need := c.need(amount.Name, host, tasks); need > max(host.Free(amount.Name), 0) {
				return Obstacle{Cause: HostFull, Name: amount.Name, Used: host.Used.Get(amount.Name), Capacity: host.Capacity.Get(amount.Name), Need: need}
			}
		}
	}
	return c.withinLimits(host, tasks)
}

func (c *Claim) need(resource string, host *Host, tasks int32) int64 {
	need := int64(tasks)*c.request.PerTask.Get(resource) + c.perHost.Get(resource)
	if c.request.Exclusive && resource == model.Slots {
		return max(need, host.Capacity.Get(model.Slots))
	}
	return need
}

// reservedBy returns a reservation of the host, for others, that the job could run into.
func (c *Claim) reservedBy(host *Host) *model.Reservation {
	reservations := c.ledger.Policy.Reservations
	for i := range reservations {
		r := &reservations[i]
		if c.at < r.End && r.Start < c.request.EndFrom(c.at) && excludes(r, c.request, host.Name) {
			return r
		}
	}
	return nil
}

func excludes(r *model.Reservation, request *model.Request, host string) bool {
	return model.MatchesHost(r.Hosts, host) && !slices.Contains(r.Users, request.User)
}

func (c *Claim) withinLimits(host *Host, tasks int32) Obstacle {
	l := c.ledger
	checked := c.admitted && tasks == c.request.Tasks && !c.request.Exclusive // just as Admit did
	for index := range l.Policy.Limits {
		if limit := &l.Policy.Limits[index]; checked && spansAllHosts(limit) && (!c.openMem || limit.Max.Get(model.Mem) == 0) {
			continue
		}
		instance, counts := l.instanceFor(index, c.request, host.Name)
		if !counts {
			continue
		}
		used := l.instances.get(instance)
		for _, most := range l.Policy.Limits[index].Max {
			need := c.once(most.Name) + c.counted(most.Name, host, tasks)
			if c.spent != nil {
				need += c.spent[index].Get(most.Name)
			}
			if need > 0 && used.Get(most.Name)+need > most.N {
				return Obstacle{OverLimit, most.Name, instance, used.Get(most.Name), most.N, need}
			}
		}
	}
	return Obstacle{}
}

// Take adds tasks on a host that Check has found clear, and that is not yet taken.
func (c *Claim) Take(host *Host, tasks int32) {
	amounts := c.request.PerTask
	if tasks > 1 || len(c.perHost) > 0 || c.request.Exclusive {
		amounts = c.perHost.Plus(amounts, int64(tasks)).With(model.Slots, c.need(model.Slots, host, tasks))
	}
	share := model.Share{Host: host.Name, Tasks: tasks, Amounts: amounts}
	c.capMem(&share)
	c.taken.Shares = append(c.taken.Shares, share)
	if tasks == c.request.Tasks {
		return
	}
	for index := range c.ledger.Policy.Limits {
		if instance, counts := c.ledger.instanceFor(index, c.request, host.Name); counts && instance.Host == "" {
			if c.spent == nil {
				c.spent = make([]model.Amounts, len(c.ledger.Policy.Limits))
			}
			c.spent[index] = c.spent[index].Plus(share.CountedIn(&c.ledger.Policy.Limits[index]), 1)
		}
	}
}

// Allocation returns what has been taken.
func (c *Claim) Allocation() model.Allocation { return c.taken }
