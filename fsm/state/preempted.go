package state

import (
	"slices"

	"xce/fsm/model"
)

// CanResume reports whether a preempted run can have its slots back. A host or a limit on which no other job uses slots never prevents
// that, even if the host or limit has since shrunk.
func (l *Ledger) CanResume(run *model.Run) bool {
	for _, share := range run.Allocation.Shares {
		host := l.Host(share.Host)
		if host.Used.Get(model.Slots) > 0 && share.Amounts.Get(model.Slots) > host.Free(model.Slots) {
			return false
		}
	}
	for instance, amounts := range l.LimitCharges(run.Request, run.Allocation) {
		most, capped := l.Policy.Limits[instance.Limit].Max.Lookup(model.Slots)
		if used := l.limitUsage.Get(instance).Get(model.Slots); capped && used > 0 && used+amounts.Get(model.Slots) > most {
			return false
		}
	}
	return true
}

// BlockedByReservation reports whether a preempted run must stay suspended because it would now run into a reservation for other users,
// although it was originally due to end before then. A maintenance reservation, which has no users, does not count: a suspended job
// hinders maintenance as much as a running one, and would lose its chance to finish.
func (s *State) BlockedByReservation(run *model.Run) bool {
	due, left := run.Request.EndFrom(run.Started), run.Request.Limit-run.CommandTime(s.Now)
	return slices.ContainsFunc(s.Policy.Reservations, func(r model.Reservation) bool {
		return len(r.Users) > 0 && due <= r.Start && s.Now < r.End && r.Start < s.Now.Add(left) &&
			slices.ContainsFunc(run.Allocation.Shares, func(share model.Share) bool { return reservationExcludes(&r, run.Request, share.Host) })
	})
}
