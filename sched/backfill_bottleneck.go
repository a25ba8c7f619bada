package sched

import (
	"slices"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state"
)

// bottleneck is something that jobs wait for: a licence, a limit or a kind of host. The first job blocked on each
// gets a backfill reservation, as does the first blocked job of all. With only one reservation, small jobs could
// starve a wide job while the first job waits for a licence.
type bottleneck struct {
	cause    state.Cause
	name     string // of a licence, or of a kind of host
	instance state.Instance
}

// anyBottleneck lists every blocked job, whatever it waits for.
var anyBottleneck = bottleneck{}

// maxHostKinds bounds the kinds of host that get a reservation in one pass. Further kinds share the last one's.
const maxHostKinds = 16

// hostKindOf returns the bottleneck of the hosts that a request may use, so that a
// backlog for GPU hosts does not take the reservation from the other hosts.
func (p *pass) hostKindOf(request *model.Request) bottleneck {
	key := bottleneck{cause: state.HostFull}
	names := request.HostFilters(p.view.Policy.Queue(request.Queue))
	for _, amount := range request.NamedResources() {
		if _, pooled := p.view.Policy.Resources.Lookup(amount.Name); !pooled {
			names = append(names, "+"+amount.Name)
		}
	}
	if request.GPUs != (model.GPUShape{}) && request.PerHost.Get(model.GPU) == 0 {
		names = append(names, "+"+model.GPU)
	}
	if key.name = strings.Join(names, " "); slices.Contains(p.hostKinds, key) {
		return key
	}
	if len(p.hostKinds) < maxHostKinds {
		p.hostKinds = append(p.hostKinds, key)
	}
	return p.hostKinds[len(p.hostKinds)-1]
}

func limitBottleneck(instance state.Instance) bottleneck {
	instance.Host = ""
	return bottleneck{cause: state.OverLimit, instance: instance}
}

// block queues a job that could not start at the bottleneck that its obstacle belongs to.
func (p *pass) block(waiter *blockedJob, obstacle state.Obstacle) {
	var key bottleneck
	switch obstacle.Cause {
	case state.PoolFull:
		key = bottleneck{cause: state.PoolFull, name: obstacle.Name}
	case state.OverLimit:
		key = limitBottleneck(obstacle.Instance)
	default:
		key = p.hostKindOf(waiter.request)
	}
	p.addWaiter(key, waiter)
	p.addWaiter(anyBottleneck, waiter)
}

func (p *pass) addWaiter(key bottleneck, waiter *blockedJob) {
	if p.blocked == nil {
		p.blocked = map[bottleneck][]*blockedJob{}
	}
	p.blocked[key] = append(p.blocked[key], waiter)
}
