package sched

import (
	"fmt"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state"
)

// verdict is what a pass found when a class could not be served.
type verdict struct {
	waiter  *blocked      // nil if it had no turn
	fitted  bool          // it had no turn, and there is room for it
	ahead   *blocked      // if it fitted, the job that it would have delayed
	limited bool          // a limit was in its way
	ledger  *state.Ledger // as it was at its turn
	lender  *model.Run    // a suspended run whose slots that ledger keeps
}

// verdictOn returns a class's verdict. One that the pass skipped is tried now, after all the others.
func (e *Explanation) verdictOn(request *model.Request) (verdict, bool) {
	p := e.pass
	if kept, reached := p.verdicts[request]; reached || p.parts >= maxParts {
		return kept, reached
	}
	found, ahead := p.attempt(request)
	return verdict{fitted: found.ok(), ahead: ahead, limited: found.obstacle.Cause == state.OverLimit, ledger: p.ledger, lender: p.stuck}, true
}

// reasonOf is the Reason of whyOf. Where it can, it spares a listing of many
// distinct jobs a survey of all hosts for each.
func (e *Explanation) reasonOf(request *model.Request) string {
	verdict, reached := e.verdictOn(request)
	switch {
	case !reached || verdict.fitted || verdict.ahead != nil:
		return Priority
	case len(e.view.Policy.Reservations) > 0 || !e.pass.possible(request):
		return e.whyOf(request).Reason
	case verdict.limited:
		return Limit
	}
	return Resources
}

func (e *Explanation) whyOf(request *model.Request) Why {
	why, known := e.byClass[request]
	if !known {
		why = e.judge(request)
		e.byClass[request] = why
	}
	return why
}

// judge puts a class's verdict into words.
func (e *Explanation) judge(request *model.Request) Why {
	verdict, reached := e.verdictOn(request)
	switch {
	case !reached:
		return Why{Reason: Priority, Detail: "jobs ahead of it are being started"}
	case verdict.fitted:
		return Why{Reason: Priority, Detail: "there is room for it, but backfill does not look this far behind the jobs of " +
			request.User + " that cannot start; a higher --priority puts it before them"}
	case verdict.ahead != nil:
		return Why{Reason: Priority, Detail: e.behind(verdict.ahead)}
	}
	if !e.pass.possible(request) {
		if e.ideal == nil {
			e.ideal = e.view.Ideal()
		}
		if why, never := impossible(e.ideal, request.WithFailed(nil, false)); never {
			return why
		}
	}
	why := survey(e.pass.site(verdict.ledger), request)
	if run := verdict.lender; run != nil && strings.Contains(why.Detail, model.Slots) {
		why.Detail += "; that includes the slots that are kept for suspended jobs, such as " + e.view.Job(run.ID.Ref.Job).Label(run.ID.Ref.Elem)
	}
	return why
}

func (e *Explanation) behind(ahead *blocked) string {
	label := e.view.Job(ahead.ref.Job).Label(ahead.ref.Elem)
	switch at := ahead.outlook.at; {
	case e.view.Policy.Scheduler.Policy == model.PolicyFCFS:
		return fmt.Sprintf("job %s is ahead of it, and the policy is first come, first served", label)
	case at == model.Never:
		return fmt.Sprintf("what is free is kept for job %s, which is ahead of it and waits for jobs that have no time limit or are suspended", label)
	case at <= e.view.Now:
		return fmt.Sprintf("what is free is kept for job %s, which is ahead of it and about to start", label)
	default:
		return fmt.Sprintf("it would delay job %s, which is ahead of it and has room reserved from %s; only a job whose time limit ends by then may go first", label, clock(at))
	}
}
