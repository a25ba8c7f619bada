package describe

import (
	"sync"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

// staleAfter is how long a cached scheduler pass may be reused for the later pages of a listing.
const staleAfter = time.Minute

// Explainer caches scheduler passes, which are needed to say why a job waits. One
// pass answers every question about its view, and also the later pages of a
// listing, for the jobs that have not changed since. The zero value is ready,
// and several goroutines may share it.
type Explainer struct {
	mu     sync.Mutex
	view   *state.State
	latest *sched.Explanation
}

// JobsOf is like the package's JobsOf, but the result shares the explainer's cached pass.
func (x *Explainer) JobsOf(view *state.State, now model.Time, viewer *model.Caller) *Jobs {
	if x.mu.TryLock() {
		if x.view != nil && now.Sub(x.view.Now) > staleAfter && x.view != view {
			x.view, x.latest = nil, nil
		}
		x.mu.Unlock()
	}
	return &Jobs{view: view, now: max(now, view.Now), viewer: viewer, explainer: x}
}

// explain returns the explanation of a view. The caller holds the lock.
func (x *Explainer) explain(view *state.State) *sched.Explanation {
	if x.view != view {
		x.view, x.latest = view, sched.Explain(view)
	}
	return x.latest
}

// why explains a waiting element.
func (d *Jobs) why(job *model.Job, elem int32) sched.Why {
	d.explainer.mu.Lock()
	defer d.explainer.mu.Unlock()
	if d.explanation == nil {
		d.explanation = d.explainer.explain(d.view)
	}
	return d.explanation.Why(job, elem)
}

// reason returns only the reason code of a waiting element, which costs less than why.
func (d *Jobs) reason(job *model.Job, elem int32) string {
	if job.Held.Has(elem) {
		return sched.Held
	}
	x := d.explainer
	x.mu.Lock()
	defer x.mu.Unlock()
	if d.explanation == nil {
		if d.laterPage && x.view != nil {
			if earlier := x.view.Job(job.ID); earlier != nil && waitsAlike(earlier, job, elem) {
				return x.latest.Reason(earlier, elem)
			}
		}
		d.explanation = x.explain(d.view)
	}
	return d.explanation.Reason(job, elem)
}

// waitsAlike reports whether an element waits for the same things in two versions of its job.
func waitsAlike(a, b *model.Job, elem int32) bool {
	if a == b {
		return true
	}
	setsOfB := waitingSets(b)
	for i, set := range waitingSets(a) {
		if set.Has(elem) != setsOfB[i].Has(elem) {
			return false
		}
	}
	return a.Request == b.Request && a.Unmet == b.Unmet && a.Early == b.Early
}

func waitingSets(job *model.Job) [7]model.Elements {
	heldOrStoppedByAdmin := job.AdminLocks()
	return [...]model.Elements{job.Waiting, job.Held, job.Stopped, job.AwaitingEach, job.Delayed, heldOrStoppedByAdmin.Held, heldOrStoppedByAdmin.Stopped}
}
