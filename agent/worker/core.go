// Package worker makes a host match its assignments.
//
// It stands between the leader and the supervisor, and keeps nothing that it
// cannot get back from them. First start, rejoin, restart and failover are all
// the same call: here is what I have; tell me what I should have.
package worker

import (
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"xce/agent/gpu"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// Core is the pure part of a worker. It is not safe for concurrent use.
type Core struct {
	self     Identity
	boot     string
	sequence uint64
	seen     uint64
	tasks    map[model.TaskID]*task
	wanting  bool // the last reply left something unsaid

	offer    model.Offer     // self's, as the supervisor has amended it
	holdings []model.Holding // as last given to the supervisor
	samples  []model.Sample  // that no call has carried
	briefed  bool            // it has been given those and the settings

	gpus gpus
}

// Identity is what a worker is for one run of its agent.
type Identity struct {
	Name             string
	Incarnation      uint64
	Offer            model.Offer
	Socket           string
	Program          string // the path of this binary
	Hooks            Hooks
	ScratchDir       string
	Confine          model.Confinement
	ContainerRuntime string
	// Measured names the parts of the offer that no admin has set. They shrink
	// to what the supervisor has, whose cgroups need not be the agent's.
	Measured []string
}

type task struct {
	status  model.Status
	control *model.Control // as last given to the supervisor; nil if that is unknown
	// unfenced is set if it was started with every GPU open to it, on a host that could have fenced it.
	unfenced bool
}

// NewCore returns a core, which needs Adopt before anything else.
func NewCore(self Identity) *Core {
	return &Core{self: self, gpus: gpus{Inventory: gpu.Inventory{Declared: declaredGPUs(self.Offer)}}}
}

// Adopt takes a supervisor's word for what the host has.
func (c *Core) Adopt(hello protocol.Hello) {
	c.boot, c.wanting, c.briefed = hello.Boot, true, false
	ailment := c.offer.Ailment
	c.offer = c.self.Offer
	c.offer.Unenforced, c.offer.Format, c.offer.Fault, c.offer.Ailment = hello.Unenforced, hello.Format, oneLine(hello.Fault), ailment
	c.offer.Containers = hello.Format >= model.Format2 && c.self.ContainerRuntime != ""
	for _, name := range c.self.Measured {
		if has, known := hello.Capacity.Lookup(name); known {
			c.offer.Capacity = c.offer.Capacity.With(name, min(has, c.offer.Capacity.Get(name)))
		}
	}
	c.offer.Topology = hello.Topology
	c.offer.Topology.Confines = c.self.Confine != model.ConfineNone && c.offer.Capacity.Get(model.Slots) <= int64(hello.Topology.Threads) && hello.Topology.Threads > 0
	c.gpus.hostFences = hello.Fences
	c.offerGPUs()
	c.tasks = map[model.TaskID]*task{}
	for _, status := range hello.Tasks {
		c.tasks[status.ID] = &task{status: status}
	}
}

// oneLine fits a text in an offer, which the leader refuses if it is longer.
func oneLine(text string) string {
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	return strings.ToValidUTF8(text[:min(len(text), 250)], "")
}

// Observe takes the supervisor's word that tasks have moved on, or are stuck.
func (c *Core) Observe(update protocol.Update) {
	for _, status := range update.Tasks {
		known := c.tasks[status.ID]
		if known == nil || known.status.Phase == model.Ended || status.Phase < known.status.Phase || status == known.status {
			continue
		}
		// The whole run waits for word that a prolog has passed.
		c.wanting = c.wanting || status.ID.Step == model.HookStep || status.Detail != known.status.Detail
		c.wanting = c.wanting || status.Phase == model.Running && status.Outcome == model.TimedOut
		known.status = status
	}
	if update.Samples != nil {
		c.samples = update.Samples
	}
	if fault := oneLine(update.Fault); fault != c.offer.Fault {
		c.offer.Fault, c.wanting = fault, true
	}
}

// Diagnose takes the health check's verdict: how it fails, or "".
func (c *Core) Diagnose(ailment string) { c.offer.Ailment, c.wanting = oneLine(ailment), true }

// Idle reports whether the supervisor has nothing that it would lose by exiting.
func (c *Core) Idle() bool { return len(c.tasks) == 0 && len(c.holdings) == 0 }

// HasNews reports whether the leader should hear from this worker now. An exit
// is news until a reply has acknowledged it.
func (c *Core) HasNews() bool {
	for _, known := range c.tasks {
		if known.status.Phase == model.Ended {
			return true
		}
	}
	return c.wanting
}

// Launching counts the tasks that the supervisor is about to start.
func (c *Core) Launching() (count int) {
	for _, known := range c.tasks {
		if known.status.Phase == model.Starting && known.status.Detail == "" {
			count++
		}
	}
	return count
}

// Hurry has the next call answered at once, so that dropping one never delays a lease.
func (c *Core) Hurry() { c.wanting = true }

// Call returns the next call to make. Only its reply may be given to Obey.
func (c *Core) Call() *model.SyncRequest {
	c.sequence++
	call := &model.SyncRequest{
		Worker: c.self.Name, Boot: c.boot, Incarnation: c.self.Incarnation, Sequence: c.sequence,
		Offer: c.offer, Seen: c.seen, Hold: !c.HasNews(), Samples: c.samples,
	}
	c.samples = nil
	for _, id := range c.ids() {
		call.Tasks = append(call.Tasks, c.tasks[id].status)
	}
	return call
}

func (c *Core) ids() []model.TaskID {
	return slices.SortedFunc(maps.Keys(c.tasks), model.TaskID.Compare)
}

// Obey returns the orders that make the host match a reply. Asked is when the
// call was made, on the boot clock. It reports false for a reply that is out of
// date, such as one from a deposed leader.
func (c *Core) Obey(call *model.SyncRequest, asked time.Duration, reply *model.SyncReply) (protocol.Orders, bool) {
	var orders protocol.Orders
	if call.Sequence != c.sequence || call.Boot != c.boot || reply.Index < c.seen {
		return orders, false
	}
	c.seen, c.wanting = reply.Index, !c.told(call)
	c.heedLeader(reply.Format)
	if c.offer.Format >= model.Format2 {
		c.brief(reply.Holdings, &orders)
	}
	if reply.Lease > 0 {
		orders.Lease = asked + reply.Lease
	}
	strays := c.clearOut(call, reply, &orders)
	spellOutHosts(reply.Tasks)
	for i := range reply.Tasks {
		assignment := &reply.Tasks[i]
		switch known := c.tasks[assignment.ID]; {
		case known != nil:
			known.steer(assignment.Control, &orders)
		case assignment.Started:
			c.note(model.Status{ID: assignment.ID, Phase: model.Ended, Outcome: model.Lost, Detail: "the host has no record of the task"})
		case assignment.Control.Kill:
			c.note(model.Status{ID: assignment.ID, Phase: model.Ended, Outcome: model.Forestalled})
		case assignment.Setting == nil:
			c.wanting = true
		case strays:
			// It may need what they still hold. Their end is news, and brings it again.
		case c.gpus.Stalled && len(runGPUs(assignment.Setting)) > 0:
			// The driver's next answer is news too.
		default:
			c.note(model.Status{ID: assignment.ID, Phase: model.Starting}).control = &assignment.Control
			orders.Start = append(orders.Start, c.spell(assignment, &reply.Launches[assignment.Setting.Launch]))
		}
	}
	return orders, true
}

// told reports whether a call had all that is now known of the host and its stuck tasks.
func (c *Core) told(call *model.SyncRequest) bool {
	return call.Offer.Equal(&c.offer) && !slices.ContainsFunc(call.Tasks, func(sent model.Status) bool {
		known := c.tasks[sent.ID]
		return known != nil && known.status.Detail != sent.Detail
	})
}

// brief adds to the orders whatever the supervisor has yet to be told of the host.
func (c *Core) brief(holdings []model.Holding, orders *protocol.Orders) {
	if !c.briefed {
		has := c.offer.Capacity
		orders.Settings = &protocol.Settings{
			ScratchDir: c.self.ScratchDir, Slots: has.Get(model.Slots), Mem: has.Get(model.Mem),
			Confine: c.self.Confine, ContainerRuntime: c.self.ContainerRuntime,
		}
	}
	if !c.briefed || !slices.Equal(holdings, c.holdings) {
		orders.Holdings = new(append([]model.Holding{}, holdings...)) // nil would mean no change
	}
	c.briefed, c.holdings = true, holdings
}

// spellOutHosts fills in the lists that the tasks of a step get only once, with the first of them.
func spellOutHosts(assignments []model.Assignment) {
	var last model.Placement
	for _, assignment := range assignments {
		switch s := assignment.Setting; {
		case s == nil:
		case len(s.Hosts) > 0:
			last = *s
		default:
			s.Hosts, s.HostTasks, s.StepTasks, s.HostSlots = last.Hosts, last.HostTasks, last.StepTasks, last.HostSlots
		}
	}
}

// clearOut forgets the ended tasks that a reply does not list and kills the
// others. It reports whether there are any of those.
func (c *Core) clearOut(call *model.SyncRequest, reply *model.SyncReply, orders *protocol.Orders) (strays bool) {
	for _, id := range c.ids() {
		_, assigned := slices.BinarySearchFunc(reply.Tasks, id, func(a model.Assignment, id model.TaskID) int { return a.ID.Compare(id) })
		switch known := c.tasks[id]; {
		case assigned:
		case known.status.Phase == model.Ended && !carriedEnd(call, id):
			// It was given up, and how it ended is still news.
		case known.status.Phase == model.Ended:
			delete(c.tasks, id)
			orders.Forget = append(orders.Forget, id)
		default:
			strays = true
			known.steer(model.Control{Kill: true}, orders)
		}
	}
	return strays
}

func carriedEnd(call *model.SyncRequest, id model.TaskID) bool {
	i, found := slices.BinarySearchFunc(call.Tasks, id, func(s model.Status, id model.TaskID) int { return s.ID.Compare(id) })
	return found && call.Tasks[i].Phase == model.Ended
}

func (c *Core) note(status model.Status) *task {
	c.tasks[status.ID] = &task{status: status}
	return c.tasks[status.ID]
}

func (t *task) steer(control model.Control, orders *protocol.Orders) {
	if t.status.Phase != model.Ended && (t.control == nil || !t.control.Equal(&control)) {
		t.control = &control
		orders.Control = append(orders.Control, protocol.Steer{ID: t.status.ID, Control: control})
	}
}
