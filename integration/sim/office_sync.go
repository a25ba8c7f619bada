package sim

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node/leader"
)

// visit is one copy of a worker's call, at one controller.
type visit struct {
	*call
	holdOver bool
	over     bool
	answered func(*model.SyncReply, error)
}

// sync logs whatever is news in a call, and then answers it.
func (o *office) sync(v *visit) {
	if o.core == nil {
		v.answered(nil, errNotLeading)
		return
	}
	// The server knows a caller by its certificate, and a name can pass to another node.
	if node := o.view.Node(v.request.Worker); node != nil && node.ID != v.node {
		o.finish(v, nil, model.Errorf(model.Removed, "the name belongs to another node"))
		return
	}
	report, err := o.core.HandleCall(o.view, v.request, o.w.now)
	if err != nil {
		o.w.tally.seen["stale calls refused"]++
		o.finish(v, nil, err)
		return
	}
	if o.leads() {
		v.host.heard(v.call, report == nil, leader.Hold(o.view, v.request.Worker))
	}
	if report == nil {
		o.hold(v)
		return
	}
	if leader.MayReplyUnlogged(o.view, report) && o.w.mishap("report not logged before the reply", o.name, 4) {
		o.answerUnlogged(v, report)
		return
	}
	o.propose(report, func(result state.Result, err error) {
		if err == nil {
			err = result.Err()
		}
		if err != nil {
			o.finish(v, nil, err)
		} else {
			o.hold(v)
		}
	})
}

// answerUnlogged is a leader whose disk hangs. The report is refused, or is logged after the reply.
func (o *office) answerUnlogged(v *visit, report *state.Report) {
	o.after(leader.Hold(o.view, v.request.Worker), func() {
		v.holdOver = true
		if o.hold(v); o.w.percent(50) {
			o.insist(report)
		}
	})
}

func (o *office) hold(v *visit) {
	o.visits = append(o.visits, v)
	if o.answer(v); !v.over {
		o.after(leader.Hold(o.view, v.request.Worker), func() {
			v.holdOver = true
			o.answer(v)
		})
	}
}

func (o *office) answer(v *visit) {
	if v.over {
		return
	}
	reply, err := (*model.SyncReply)(nil), errReset
	if !v.hungUp {
		reply, err = o.core.Reply(o.view, v.request, v.holdOver)
	}
	if reply != nil || err != nil {
		v.over = true
		o.visits = slices.DeleteFunc(o.visits, func(other *visit) bool { return other == v })
		o.finish(v, reply, err)
	}
}

// finish sends an answer. A lease or a dismissal is final, so it must not come from a deposed leader.
func (o *office) finish(v *visit, reply *model.SyncReply, err error) {
	v.host.released(v.call)
	if final := isDismissal(err) || err == nil && reply.Lease > 0; !final {
		v.answered(reply, err)
		return
	}
	o.confirm(func(doubt error) {
		if doubt != nil {
			reply, err = nil, doubt
		}
		v.answered(reply, err)
	})
}

func isDismissal(err error) bool {
	kind := model.KindOf(err)
	return kind == model.Removed || kind == model.Conflict
}
