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
	dirty    bool // the leader should be called again at once

	offer        model.Offer     // self's, as the supervisor has amended it
	holdings     []model.Holding // as last given to the supervisor
	samples      []model.Sample  // that no call has carried
	settingsSent bool            // the supervisor has been given those and the settings

	gpus gpus
}

// Identity is a worker's name and configuration, which are fixed for one run of its agent.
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

// Adopt replaces what the core knows of the host with a supervisor's Hello.
func (c *Core) Adopt(hello protocol.Hello) {
	c.boot, c.dirty, c.settingsSent = hello.Boot, true, false
	healthError := c.offer.HealthError
	c.offer = c.self.Offer
	c.offer.Unenforced, c.offer.Format, c.offer.Fault, c.offer.HealthError = hello.Unenforced, hello.Format, oneLine(hello.Fault), healthError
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

// Observe applies an update from the supervisor.
func (c *Core) Observe(update protocol.Update) {
	for _, status := range update.Tasks {
		known := c.tasks[status.ID]
		if known == nil || known.status.Phase == model.Ended || status.Phase < known.status.Phase || status == known.status {
			continue
		}
		// The whole run waits until the leader hears that a prolog has passed.
		c.dirty = c.dirty || status.ID.Step == model.HookStep || status.Detail != known.status.Detail
		c.dirty = c.dirty || status.Phase == model.Running && status.Outcome == model.TimedOut
		known.status = status
	}
	if update.Samples != nil {
		c.samples = update.Samples
	}
	if fault := oneLine(update.Fault); fault != c.offer.Fault {
		c.offer.Fault, c.dirty = fault, true
	}
}

// SetHealth records the health check's result: how it fails, or "".
func (c *Core) SetHealth(healthError string) {
	c.offer.HealthError, c.dirty = oneLine(healthError), true
}

// Idle reports whether the supervisor has nothing that it would lose by exiting.
func (c *Core) Idle() bool { return len(c.tasks) == 0 && len(c.holdings) == 0 }

// HasNews reports whether the leader should hear from this worker now. An exit
// counts until a reply has acknowledged it.
func (c *Core) HasNews() bool {
	for _, known := range c.tasks {
		if known.status.Phase == model.Ended {
			return true
		}
	}
	return c.dirty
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

// MarkDirty has the next call answered at once, so that dropping one never delays a lease.
func (c *Core) MarkDirty() { c.dirty = true }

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

// Reconcile returns the commands that make the host match a reply. Asked is when the
// call was made, on the boot clock. It reports false for a reply that is out of
// date, such as one from a deposed leader.
func (c *Core) Reconcile(call *model.SyncRequest, asked time.Duration, reply *model.SyncReply) (protocol.Commands, bool) {
	var commands protocol.Commands
	if call.Sequence != c.sequence || call.Boot != c.boot || reply.Index < c.seen {
		return commands, false
	}
	c.seen, c.dirty = reply.Index, !c.isCurrent(call)
	c.noteLeaderFormat(reply.Format)
	if c.offer.Format >= model.Format2 {
		c.addSettings(reply.Holdings, &commands)
	}
	if reply.Lease > 0 {
		commands.Lease = asked + reply.Lease
	}
	strays := c.removeUnassigned(call, reply, &commands)
	expandHosts(reply.Tasks)
	for i := range reply.Tasks {
		assignment := &reply.Tasks[i]
		switch known := c.tasks[assignment.ID]; {
		case known != nil:
			known.setControl(assignment.Control, &commands)
		case assignment.Started:
			c.track(model.Status{ID: assignment.ID, Phase: model.Ended, Outcome: model.Lost, Detail: "the host has no record of the task"})
		case assignment.Control.Kill:
			c.track(model.Status{ID: assignment.ID, Phase: model.Ended, Outcome: model.CanceledBeforeStart})
		case assignment.Placement == nil:
			c.dirty = true
		case strays:
			// It may need what they still hold. Their end causes a call, whose reply lists it again.
		case c.gpus.Stalled && len(runGPUs(assignment.Placement)) > 0:
			// The driver's next answer causes a call too.
		default:
			c.track(model.Status{ID: assignment.ID, Phase: model.Starting}).control = &assignment.Control
			commands.Start = append(commands.Start, c.buildProcess(assignment, &reply.Launches[assignment.Placement.Launch]))
		}
	}
	return commands, true
}

// isCurrent reports whether a call had all that is now known of the host and its stuck tasks.
func (c *Core) isCurrent(call *model.SyncRequest) bool {
	return call.Offer.Equal(&c.offer) && !slices.ContainsFunc(call.Tasks, func(sent model.Status) bool {
		known := c.tasks[sent.ID]
		return known != nil && known.status.Detail != sent.Detail
	})
}

// addSettings adds to the commands whatever the supervisor has yet to be told of the host.
func (c *Core) addSettings(holdings []model.Holding, commands *protocol.Commands) {
	if !c.settingsSent {
		has := c.offer.Capacity
		commands.Settings = &protocol.Settings{
			ScratchDir: c.self.ScratchDir, Slots: has.Get(model.Slots), Mem: has.Get(model.Mem),
			Confine: c.self.Confine, ContainerRuntime: c.self.ContainerRuntime,
		}
	}
	if !c.settingsSent || !slices.Equal(holdings, c.holdings) {
		commands.Holdings = new(append([]model.Holding{}, holdings...)) // nil would mean no change
	}
	c.settingsSent, c.holdings = true, holdings
}

// expandHosts fills in the lists that the tasks of a step get only once, with the first of them.
func expandHosts(assignments []model.Assignment) {
	var last model.Placement
	for _, assignment := range assignments {
		switch s := assignment.Placement; {
		case s == nil:
		case len(s.Hosts) > 0:
			last = *s
		default:
			s.Hosts, s.HostTasks, s.StepTasks, s.HostSlots = last.Hosts, last.HostTasks, last.StepTasks, last.HostSlots
		}
	}
}

// removeUnassigned forgets the ended tasks that a reply does not list and kills the
// others. It reports whether there are any of those.
func (c *Core) removeUnassigned(call *model.SyncRequest, reply *model.SyncReply, commands *protocol.Commands) (strays bool) {
	for _, id := range c.ids() {
		_, assigned := slices.BinarySearchFunc(reply.Tasks, id, func(a model.Assignment, id model.TaskID) int { return a.ID.Compare(id) })
		switch known := c.tasks[id]; {
		case assigned:
		case known.status.Phase == model.Ended && !carriedEnd(call, id):
			// The leader has given it up, but has yet to hear how it ended.
		case known.status.Phase == model.Ended:
			delete(c.tasks, id)
			commands.Forget = append(commands.Forget, id)
		default:
			strays = true
			known.setControl(model.Control{Kill: true}, commands)
		}
	}
	return strays
}

func carriedEnd(call *model.SyncRequest, id model.TaskID) bool {
	i, found := slices.BinarySearchFunc(call.Tasks, id, func(s model.Status, id model.TaskID) int { return s.ID.Compare(id) })
	return found && call.Tasks[i].Phase == model.Ended
}

func (c *Core) track(status model.Status) *task {
	c.tasks[status.ID] = &task{status: status}
	return c.tasks[status.ID]
}

func (t *task) setControl(control model.Control, commands *protocol.Commands) {
	if t.status.Phase != model.Ended && (t.control == nil || !t.control.Equal(&control)) {
		t.control = &control
		commands.Control = append(commands.Control, protocol.ControlUpdate{ID: t.status.ID, Control: control})
	}
}
