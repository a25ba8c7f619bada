package sched

import (
	"math/bits"
	"time"

	"xce/fsm/model"
	"xce/fsm/state"
)

// The default policy orders jobs of equal priority as follows. Projects are sorted by their use of the cluster, divided by
// their weight. Within a project, the user goes first whose use plus the size of their next job is least. A user's
// jobs go oldest first, but a big job counts as up to longWait younger. Once an hour each user's oldest job
// goes ahead of all others if it is overdue, so that nothing starves.
const (
	// Use is the share held now times currentUseWeight, plus the average share times averageUseWeight.
	currentUseWeight = 10 * time.Minute
	averageUseWeight = 4 * time.Hour

	smallJob  = 3600 // slot-seconds; below this, all sizes are alike
	sizeDelay = 1000 // a job counts as this many seconds younger for each second that it would take of the whole cluster

	longWait     = 60 * time.Hour
	overdueEvery = time.Hour

	// clusterSecond is the unit of cost: all of the cluster, for a second.
	clusterSecond = 1 << 30
	maxCost       = 1 << 61
)

// usageCost returns the cost of what an account holds and has lately held, divided by its weight.
func (p *pass) usageCost(account state.Account, history *state.History, holding int64) int64 {
	weight := p.view.Policy.Shares.Projects.Get(account.Project)
	if account.User != "" {
		weight = p.view.Policy.Shares.Users.Get(account.User)
	}
	over := func(share int64, d time.Duration) int64 {
		return state.MulDiv(share, seconds(d)*clusterSecond, state.FullShare)
	}
	return (over(holding, currentUseWeight) + over(history.Average, averageUseWeight)) / max(weight, 1)
}

// size returns the cost that a job is predicted to have. Time limits are mostly far
// too long, and the user's last two run times are a noisy guide, so it takes
// the geometric mean of the two guesses.
func (p *pass) size(request *model.Request, history *state.History) int64 {
	last, before := history.LastRuns[0], history.LastRuns[1]
	if before == 0 {
		before = last
	}
	predicted := seconds(last/2 + before/2)
	if limit := seconds(request.Limit); limit > 0 {
		predicted = sqrt(min(predicted, limit) * limit)
	}
	slotSeconds := max(state.MulDiv(request.Width(), predicted, 1)-smallJob, 0)
	return min(state.MulDiv(slotSeconds, clusterSecond, p.slots), maxCost)
}

// effectiveSubmitTime returns when a job of some size counts as having been submitted.
func effectiveSubmitTime(submitted model.Time, size int64) model.Time {
	if size == 0 {
		return submitted
	}
	return submitted.Add(min(time.Duration(state.MulDiv(size, int64(sizeDelay*time.Second), clusterSecond)), longWait))
}

// overdue reports whether the first job in a class has waited too long, and could
// start on an empty cluster. The more it would keep others waiting, the longer it must wait to be overdue.
func (p *pass) overdue(class *state.Class) bool {
	request, waited := class.Request, p.view.Now.Sub(class.Since)
	if waited <= longWait || seconds(waited-longWait) <= state.MulDiv(2*request.Width(), seconds(request.Limit), p.slots) {
		return false
	}
	return p.fitsIdleCluster(request)
}

func seconds(d time.Duration) int64 { return int64(d / time.Second) }

// sqrt is Newton's method, in integers so that every machine agrees.
func sqrt(n int64) int64 {
	if n <= 0 {
		return 0
	}
	root := int64(1) << ((bits.Len64(uint64(n)) + 1) / 2)
	for next := (root + n/root) / 2; next < root; next = (root + n/root) / 2 {
		root = next
	}
	return root
}
