package state

import (
	"cmp"
	"strings"

	"xce/fsm/state/cow"
)

// userRecords indexes records by user, where all users share one bound on their number. When the bound is reached, the
// user with the most records loses one.
type userRecords struct {
	records cow.Table[userRecord, none]
	loads   cow.Table[string, userLoad]
	byLoad  cow.Table[userLoad, none]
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

// userLoad orders users by the total weight of their records, the heaviest first. Ties are not broken by name, since an
// anonymized recording changes the names.
type userLoad struct {
	weight int64
	oldest timer
}

func (k userLoad) compare(o userLoad) int {
	if k.weight != o.weight {
		return cmp.Compare(o.weight, k.weight)
	}
	return k.oldest.compare(o.oldest)
}

func (u *userRecords) own() {
	cow.Own(&u.records, userRecord.compare)
	cow.Own(&u.loads, strings.Compare)
	cow.Own(&u.byLoad, userLoad.compare)
}

// keep adds or removes a record.
func (u *userRecords) keep(present bool, user string, record timer, weight int64) {
	before := u.records.Len()
	u.records.SetOrDelete(present, userRecord{user, record}, none{})
	load := u.loads.Get(user)
	u.byLoad.Delete(load)
	if load.weight += weight * int64(u.records.Len()-before); load.weight > 0 {
		first, _, _ := cow.Seek(&u.records, userRecord{user: user}, false)
		load.oldest = first.timer
		u.byLoad.Set(load, none{})
	}
	u.loads.SetOrDelete(load.weight > 0, user, load)
}

// nextToEvict returns the oldest record of the heaviest user.
func (u *userRecords) nextToEvict() timer {
	load, _ := u.byLoad.First()
	return load.oldest
}

func (u *userRecords) same(o *userRecords) bool {
	return sameKeys(&u.records, &o.records) && sameRows(&u.loads, &o.loads) && sameKeys(&u.byLoad, &o.byLoad)
}
