package state

import (
	"cmp"
	"slices"

	"xce/fsm/model"
)

// Claim builds one job's allocation, host by host, and alone decides
// whether a job may use a host. The scheduler searches with it, `why` reports its
// obstacles, and the state asks it again as it applies a placement.
type Claim struct {
	ledger           *Ledger
	request          *model.Request
	at               model.Time
	perHost          model.Amounts
	labels           []model.Label // that its queue requires
	openMem          bool          // see claim_memory.go
	maxMem           int64         // its queue's
	varies, extraGPU bool
	admitted         bool
	taken            model.Allocation
	spent            []model.Amounts // by limit: what the hosts taken so far add to an instance that spans hosts
}

// Claim begins an allocation for a job that would start at the given time.
func (l *Ledger) Claim(request *model.Request, at model.Time) Claim {
	claim := Claim{ledger: l, request: request, at: at, varies: request.Varies(), openMem: l.format >= model.Format2 && namesNoMem(request)}
	if queue := l.Policy.Queue(request.Queue); queue != nil {
		claim.labels, claim.maxMem = queue.Require, queue.MaxMem
	}
	for _, amount := range request.PerHost {
		if _, pooled := l.Policy.Resources.Lookup(amount.Name); pooled {
			claim.taken.Pooled = append(claim.taken.Pooled, amount)
		} else {
			claim.perHost = append(claim.perHost, amount)
		}
	}
	// These are listed so that they are checked; need works out how much they are.
	if request.GPUs != (model.GPUShape{}) && claim.perHost.Get(model.GPU) == 0 {
		claim.perHost = append(claim.perHost, model.Amount{Name: model.GPU})
	}
	if request.AllMem {
		claim.perHost = append(claim.perHost, model.Amount{Name: model.Mem})
	}
	return claim
}

// SetExtraGPU says whether the hosts that are checked and taken next are among the request's ExtraGPUs.
func (c *Claim) SetExtraGPU(extra bool) { c.extraGPU = extra }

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
		used := l.instances.Get(instance)
		for _, most := range limit.Max {
			need := c.once(most.Name) + int64(request.Tasks)*request.PerTask.Get(most.Name) +
				int64(max(request.Hosts, 1))*c.perHost.Get(most.Name)
			if most.Name == model.Mem {
				need += c.memCap(everyHost, request.Tasks, request.Width())
			} else if most.Name == model.GPU && request.GPUs != (model.GPUShape{}) {
				need = request.GPUsInAll()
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
	if obstacle := c.checkStatic(host, tasks); obstacle.Cause != Clear {
		return obstacle
	}
	if state := host.State(); state != model.WorkerOK {
		return Obstacle{Cause: NotOK, Name: string(state)}
	}
	if reservation := c.reservedBy(host); reservation != nil {
		return Obstacle{Cause: Reserved, Name: reservation.Name}
	}
	for _, amounts := range c.wanted(host) {
		for _, amount := range amounts {
			// A host that has shrunk may have less than none free, which does not hinder a need of none.
			if need := c.need(amount.Name, host, tasks); need > max(host.Free(amount.Name), 0) {
				return Obstacle{Cause: HostFull, Name: amount.Name, Used: host.Used.Get(amount.Name), Capacity: host.Capacity.Get(amount.Name), Need: need}
			}
		}
	}
	return c.withinLimits(host, tasks)
}

// wanted names the resources that the job may need on a host.
func (c *Claim) wanted(host *Host) [3]model.Amounts {
	if c.request.AllResources {
		return [...]model.Amounts{c.request.PerTask, c.perHost, host.Capacity}
	}
	return [...]model.Amounts{c.request.PerTask, c.perHost, nil}
}

// need returns what so many tasks take of a resource on a host. It never falls as they rise.
func (c *Claim) need(resource string, host *Host, tasks int32) int64 {
	r := c.request
	need := int64(tasks)*r.PerTask.Get(resource) + c.perHost.Get(resource)
	if !c.varies {
		return need
	}
	var whole bool
	switch resource {
	case model.Slots:
		need, whole = int64(tasks)*r.Cores.SlotsFor(r.PerTask.Get(model.Slots), host.Topology.ThreadsPerCore), r.Exclusive
	case model.Mem:
		if r.AllMem {
			return max(min(host.Capacity.Get(model.Mem), cmp.Or(c.maxMem, model.MaxAmount)), 1)
		}
	default:
		if resource == model.GPU && r.GPUs != (model.GPUShape{}) {
			if need = r.GPUsOn(tasks); c.extraGPU {
				need++
			}
		}
		_, pooled := c.ledger.Policy.Resources.Lookup(resource)
		whole = r.AllResources && !pooled
	}
	if whole {
		return max(need, host.Capacity.Get(resource))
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
	checked := c.admitted && tasks == c.request.Tasks && !c.varies // just as Admit did
	for index := range l.Policy.Limits {
		if limit := &l.Policy.Limits[index]; checked && spansAllHosts(limit) && (!c.openMem || limit.Max.Get(model.Mem) == 0) {
			continue
		}
		instance, counts := l.instanceFor(index, c.request, host.Name)
		if !counts {
			continue
		}
		used := l.instances.Get(instance)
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
	if c.varies {
		amounts = nil
		for _, wanted := range c.wanted(host) {
			for _, amount := range wanted {
				amounts = amounts.With(amount.Name, c.need(amount.Name, host, tasks))
			}
		}
	} else if tasks > 1 || len(c.perHost) > 0 {
		amounts = c.perHost.Plus(amounts, int64(tasks))
	}
	share := model.Share{Host: host.Name, Tasks: tasks, Amounts: amounts, Idle: c.request.Cores.Idle(amounts.Get(model.Slots), host.Topology.ThreadsPerCore)}
	c.capMem(host, &share)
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
