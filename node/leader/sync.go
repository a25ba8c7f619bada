package leader

import (
	"cmp"
	"slices"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// Heard takes a worker's call, and returns the part of it that is news, or nil.
// The caller has that applied, and then asks for the Reply.
func (c *Core) Heard(view *state.State, call *model.SyncRequest, now time.Duration) (*state.Report, error) {
	if view.Node(call.Worker) == nil {
		return nil, removed(call)
	}
	host := view.Host(call.Worker)
	if host != nil && call.Incarnation < host.Incarnation {
		return nil, superseded(call)
	}
	c.advance(view, now)
	contact := c.contact(view, call.Worker)
	if cmp.Or(cmp.Compare(call.Incarnation, contact.incarnation), cmp.Compare(call.Sequence, contact.sequence)) <= 0 {
		return nil, model.Errorf(model.Unavailable, "%s has made a later call", call.Worker)
	}
	contact.incarnation, contact.sequence, contact.heard = call.Incarnation, call.Sequence, c.awake
	contact.due = c.awake + holdUnder(view.Policy.Settings.WorkerTimeout)

	report := &state.Report{Worker: call.Worker, Boot: call.Boot, Incarnation: call.Incarnation, Sequence: call.Sequence, Seen: call.Seen}
	if host == nil || !host.Equal(&call.Offer) {
		report.Offer = &call.Offer
	}
	for _, status := range call.Tasks {
		switch task := view.Task(call.Worker, status.ID); {
		case task == nil:
			report.Strays = report.Strays || status.Phase != model.Ended
		case status.Phase == model.Ended, status.Phase == model.Running && !task.Started:
			report.Tasks = append(report.Tasks, status)
		}
	}
	if report.Offer == nil && len(report.Tasks) == 0 && knows(host, call) && host.Reported &&
		contact.judged != host.Epoch && report.Strays == (host.Doubt != 0) {
		return nil, nil
	}
	return report, nil
}

func knows(host *state.Host, call *model.SyncRequest) bool {
	return host.Incarnation == call.Incarnation && host.Boot == call.Boot
}

func removed(call *model.SyncRequest) error {
	return model.Errorf(model.Removed, "%s has been removed from the cluster", call.Worker)
}

func superseded(call *model.SyncRequest) error {
	return model.Errorf(model.Conflict, "a later agent runs as %s, perhaps from a copy of this data directory; give this host its own", call.Worker)
}

// Hold returns the longest that a call may wait for news.
func Hold(view *state.State, worker string) time.Duration {
	timeout := view.Policy.Settings.WorkerTimeout
	for run := range view.RunsOn(worker) {
		timeout = min(timeout, cmp.Or(run.Lease, timeout))
	}
	return holdUnder(timeout)
}

// Reply returns all that a worker should have, or nil if the call should wait
// for the worker's next change. Once its Hold is over, a call waits only for a
// verdict on the worker. A reply with a lease may be sent only after a quorum
// has confirmed this leader.
func (c *Core) Reply(view *state.State, call *model.SyncRequest, holdOver bool) (*model.SyncReply, error) {
	if view.Term != c.term {
		return nil, model.Errorf(model.Unavailable, "another controller leads now")
	}
	host := view.Host(call.Worker)
	if host == nil || !knows(host, call) {
		// Only a view that holds this incarnation is sure to be later than all that its forerunners saw.
		return nil, model.Errorf(model.Unavailable, "the report of %s was overtaken", call.Worker)
	}
	contact := c.contact(view, call.Worker)
	if contact.judged == host.Epoch || call.Hold && !holdOver && host.Revision <= call.Seen {
		return nil, nil
	}
	contact.told = view.Index
	return assignments(view, call), nil
}

func assignments(view *state.State, call *model.SyncRequest) *model.SyncReply {
	reply := &model.SyncReply{Index: view.Index}
	for task := range view.TasksOn(call.Worker) {
		ref := task.ID.Run.Ref
		run, step := view.Run(ref), view.Step(ref, task.ID.Step)
		assignment := model.Assignment{ID: task.ID, Started: task.Started, Control: control(view, run, step)}
		_, reported := slices.BinarySearchFunc(call.Tasks, task.ID, func(s model.Status, id model.TaskID) int { return s.ID.Compare(id) })
		if !reported && !task.Started && !assignment.Control.Kill {
			assignment.Setting = setting(view.Job(ref.Job), run, step, task.ID.Rank, reply)
		}
		if run.Lease > 0 {
			reply.Lease = min(cmp.Or(reply.Lease, run.Lease), run.Lease)
		}
		reply.Tasks = append(reply.Tasks, assignment)
	}
	return reply
}

func control(view *state.State, run *model.Run, step *model.Step) model.Control {
	control := model.Control{Kill: run.Fate != model.Undecided || step.Killed, Suspend: run.Suspended(), Signals: run.Signals[step.Signals:]}
	if step.Number == 0 {
		control.Limit = run.Request.Limit // later steps end with the first
	}
	if control.Kill || control.Limit > 0 {
		control.Grace = view.Policy.Settings.KillGrace
	}
	return control
}

// setting describes a task that is new to its worker, adding its launch to the reply.
func setting(job *model.Job, run *model.Run, step *model.Step, rank uint32, reply *model.SyncReply) *model.Placement {
	request := run.Request
	launch := model.StepLaunch{
		Name: job.Name, User: request.User, UID: request.UID, Queue: request.Queue, Project: request.Project,
		Launch: cmp.Or(step.Launch, job.Launch),
	}
	if n := len(reply.Launches); n == 0 || reply.Launches[n-1] != launch {
		reply.Launches = append(reply.Launches, launch)
	}
	place := step.Shares[rank]
	first, _ := slices.BinarySearch(step.Shares, place)
	next, _ := slices.BinarySearch(step.Shares, place+1)
	share := run.Allocation.Shares[place]
	setting := &model.Placement{
		Launch: int32(len(reply.Launches) - 1), ArrayIndex: -1, Attempt: run.Attempt,
		Ranks: int32(len(step.Shares)), Slots: share.Amounts.Get(model.Slots) / int64(next-first),
		Hosts: run.Allocation.Hosts(), Share: share, Leased: run.Lease > 0,
	}
	if job.Array != nil {
		setting.ArrayIndex = job.Array.Index(run.ID.Ref.Elem)
	}
	for i := range run.Allocation.Shares {
		setting.HostTasks = append(setting.HostTasks, run.Allocation.Shares[i].Tasks)
	}
	return setting
}
