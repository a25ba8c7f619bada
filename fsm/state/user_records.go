package state

import (
	"cmp"
	"strings"

	"xce/fsm/state/cow"
)

// userRecords indexes records by user, for a table in which all users share one bound on the number of records. When the bound is
// reached, the user with the greatest total weight of records loses the oldest.
type userRecords struct {
	records  cow.Table[userRecord, none]
	weights  cow.Table[string, userWeight]
	byWeight cow.Table[userWeight, none]
}

type userRecord struct {
	user string
	timer
}

func (k userRecord) compare(o userRecord) int {
	if k.user != o.user {
		return strings.Compare(k.user, o.user)
	}
	return k.timer.compare(o.timer)
}

// userWeight orders users by the total weight of their records, the heaviest first. Ties are not broken by name: an anonymized recording
// of the log changes the names, and must replay to the same result.
type userWeight struct {
	weight int64
	oldest timer
}

func (k userWeight) compare(o userWeight) int {
	if k.weight != o.weight {
		return cmp.Compare(o.weight, k.weight)
	}
	return k.oldest.compare(o.oldest)
}

func (u *userRecords) own() {
	cow.Own(&u.records, userRecord.compare)
	cow.Own(&u.weights, strings.Compare)
	cow.Own(&u.byWeight, userWeight.compare)
}

// setOrDelete adds or removes a record.
func (u *userRecords) setOrDelete(present bool, user string, record timer, weight int64) {
	before := u.records.Len()
	u.records.SetOrDelete(present, userRecord{user, record}, none{})
	total := u.weights.Get(user)
	u.byWeight.Delete(total)
	if total.weight += weight * int64(u.records.Len()-before); total.weight > 0 {
		first, _, _ := cow.Seek(&u.records, userRecord{user: user}, false)
		total.oldest = first.timer
		u.byWeight.Set(total, none{})
	}
	u.weights.SetOrDelete(total.weight > 0, user, total)
}

// nextToEvict returns the oldest record of the heaviest user.
func (u *userRecords) nextToEvict() timer {
	total, _ := u.byWeight.First()
	return total.oldest
}

func (u *userRecords) same(o *userRecords) bool {
	return sameKeys(&u.records, &o.records) && sameRows(&u.weights, &o.weights) && sameKeys(&u.byWeight, &o.byWeight)
}
