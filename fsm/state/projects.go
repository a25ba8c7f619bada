package state

import (
	"slices"

	"xce/fsm/model"
	"xce/fsm/state/cow"
)

// Any user may name any project. So that inventing projects gains nothing, all projects that the policy does not list
// count as one, whose name is "".

func sameProjects(a, b *model.Policy) bool {
	return slices.EqualFunc(a.Shares.Projects, b.Shares.Projects, func(x, y model.Amount) bool { return x.Name == y.Name }) &&
		slices.EqualFunc(a.Limits, b.Limits, func(x, y model.Limit) bool { return slices.Equal(x.Match.Projects, y.Match.Projects) })
}

// FairShareProject returns the project under which fair-share counts a project's jobs: "" for a project that the policy does not list.
func (l *Ledger) FairShareProject(project string) string {
	if project == "" || l.format < model.Format2 || l.Policy.ListsProject(project) {
		return project
	}
	return ""
}

// limitProject returns the project under which a per-project limit counts a request. If the policy's shares list no
// projects, real ones cannot be told from invented ones, so each is counted separately.
func (l *Ledger) limitProject(request *model.Request) string {
	if len(l.Policy.Shares.Projects) == 0 {
		return request.Project
	}
	return l.FairShareProject(request.Project)
}

// regroupProjects merges histories and recounts usage, after a change of the format or of the listed projects has
// changed which projects count as one.
func (s *State) regroupProjects() {
	for _, account := range slices.Collect(s.Accounts()) {
		if account.Project == s.FairShareProject(account.Project) {
			continue
		}
		history, into := s.History(account), Account{s.FairShareProject(account.Project), account.User}
		sum := s.History(into)
		sum.Average, sum.LastQueueJump = min(sum.Average+history.Average, FullShare), max(sum.LastQueueJump, history.LastQueueJump)
		if sum.LastRuns[0] == 0 {
			sum.LastRuns = history.LastRuns
		}
		s.histories.Set(into, sum)
		s.histories.Delete(account)
	}
	for run := range s.LiveRuns() {
		s.updateHistory(run.Request, 0)
	}
	for account := range s.accountUsage.All() {
		if history, known := s.histories.Find(account); known {
			s.histories.Set(account, s.decayHistory(history, s.CurrentShare(account)))
		}
	}
	s.accountUsage = cow.New[Account, model.Amounts](Account.compare)
	for run := range s.LiveRuns() {
		s.ChargeAccounts(run.Request, run.Held(), +1)
	}
	s.recountLimits()
	s.recountPending()
}

// setFormat changes what Format returns, and regroups the projects, since ShareProject depends on the format.
func (s *State) setFormat(format uint8) {
	before := s.Format()
	if s.format = format; s.Format() != before {
		s.regroupProjects()
	}
}
