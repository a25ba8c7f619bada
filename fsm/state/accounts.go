package state

import (
	"iter"

	"xce/fsm/model"
)

// Accounts yields every account that has a history: each project, and then its users.
func (s *State) Accounts() iter.Seq[Account] {
	return func(yield func(Account) bool) {
		for account := range s.histories.all() {
			if !yield(account) {
				return
			}
		}
	}
}

// Pooled returns what jobs hold of the cluster-wide resources.
func (l *Ledger) Pooled() model.Amounts { return l.pooled }
