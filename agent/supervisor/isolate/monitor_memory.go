package isolate

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"xce/fsm/model"
)

type memoryMonitor struct {
	*Host
	weight int64 // as last set
}

// check keeps the unreserved group to its plan, and returns how soon to check again.
//
// At a limit the kernel kills the largest process, which need not be in the largest job.
// So while memory is short, that job's processes get the highest oom_score_adj.
func (m *memoryMonitor) check(plan plan, runs []*run) time.Duration {
	in, group := m.memory, m.memory.root.child(unreservedGroup)
	held := in.memoryHeld(group)
	limit := m.lowerLimit(group, held)
	if weight := cmp.Or(plan.weight, processWeight); in == m.cpu && weight != m.weight && in.setWeight(group, weight) == nil {
		m.weight = weight
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *run) bool { return !r.shared })
	if len(runs) == 0 {
		return longestPoll
	}

	var victims []*run
	left := limit - held
	if held > limit/2 {
		worst, _ := largest(runs, func(r *run) int64 { return in.memoryHeld(m.path(in, r)) })
		victims = []*run{worst}
	}
	if plan.borrowed || limit > plan.limit {
		leftInAll := m.jobs.Mem - in.memoryHeld(in.root)
		if leftInAll < min(left, m.jobs.Mem/2) {
			victims = runs // since the largest may not free enough
		}
		left = min(left, leftInAll)
	}
	for _, r := range runs {
		m.setOOMPreference(r, slices.Contains(victims, r))
	}
	return time.Duration(left/(fillRate/1000)) * time.Millisecond
}

// lowerLimit brings a limit down toward the plan's, and returns it. It stays above what is
// held: a new reservation stops the other runs' growth, and kills none before it is needed.
func (m *memoryMonitor) lowerLimit(group cgroup, held int64) int64 {
	m.mu.Lock()
	was := m.sharedLimit
	limit := max(m.plan.limit, min(was, held+held/16))
	m.sharedLimit = limit
	m.mu.Unlock()
	if limit == was {
		return limit
	}
	err := m.memory.limitMemory(group, limit)

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sharedLimit != limit { // it was raised meanwhile, and this write may have come after that
		_ = m.memory.limitMemory(group, m.sharedLimit)
	} else if err != nil { // v1 refuses while it cannot reclaim enough
		m.sharedLimit = was
	}
	return m.sharedLimit
}

// setOOMPreference makes a run the kernel's first victim, or no longer. A task of such a run that has lost a
// process is ended, or what is left of it would keep the other jobs at the limit.
func (m *memoryMonitor) setOOMPreference(r *run, victim bool) {
	score := 0
	switch {
	case victim:
		score, r.oomRounds = 1000, 2 // twice, for a process that was forked during the first round
	case r.oomRounds == 0:
		return
	default:
		r.oomRounds--
	}
	for _, t := range m.tasksOf(r) {
		for _, pid := range t.group(m.memory).members() {
			_ = writeFile("/proc/"+strconv.Itoa(pid)+"/oom_score_adj", score) // it may have ended since
		}
		if t.lostProcess() {
			m.evict(t.id, model.OverMemory, r.overMemory(m.memory.memoryPeak(&r.files, m.path(m.memory, r))))
		}
	}
}
