package state

import (
	"iter"

	"xce/fsm/model"
)

// Browse chooses the jobs that State.Browse yields, and their order.
type Browse struct {
	User     string // narrows the unfinished jobs; finished ones have no such index
	Finished bool   // those too
	Downward bool
	From     model.JobID
}

// Browse yields jobs by id.
func (s *State) Browse(b Browse) iter.Seq[*model.Job] {
	unfinished := func(yield func(*model.Job) bool) {
		if b.User == "" {
			s.unfinished.walk(b.From, b.Downward, func(_ model.JobID, job *model.Job) bool { return yield(job) })
			return
		}
		s.byUser.walk(userJob{b.User, b.From}, b.Downward, func(key userJob, _ none) bool {
			return key.user == b.User && yield(s.unfinished.get(key.job))
		})
	}
	if !b.Finished {
		return unfinished
	}
	return func(yield func(*model.Job) bool) {
		next, stop := iter.Pull(unfinished)
		defer stop()
		job, more := next()
		going := true
		s.finished.walk(b.From, b.Downward, func(id model.JobID, finished *model.Job) bool {
			for ; going && more && (job.ID < id) != b.Downward; job, more = next() {
				going = yield(job)
			}
			going = going && yield(finished)
			return going
		})
		for going && more && yield(job) {
			job, more = next()
		}
	}
}

// walk yields the rows from a key on, in either direction.
func (t *table[K, V]) walk(from K, downward bool, yield func(K, V) bool) {
	if downward {
		t.root.descend(&from, t.compare, yield)
	} else {
		t.root.ascend(&from, t.compare, yield)
	}
}

// descend yields the rows at and before from, or all for nil, until yield says to stop.
func (n *treeNode[K, V]) descend(from *K, compare func(a, b K) int, yield func(K, V) bool) bool {
	i := len(n.keys) - 1
	if from != nil {
		var found bool
		if i, found = n.search(*from, compare); n.children == nil && !found {
			i--
		}
	}
	for ; i >= 0; i, from = i-1, nil {
		if n.children == nil && !yield(n.keys[i], n.values[i]) || n.children != nil && !n.children[i].descend(from, compare, yield) {
			return false
		}
	}
	return true
}
