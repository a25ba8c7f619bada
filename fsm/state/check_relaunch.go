package state

import (
	"slices"
)

// failedLaunches checks that what is kept of them is in order and in bounds, and that requests follow from it.
func (c *checker) failedLaunches() {
	for job := range c.Jobs(0) {
		var paused []string
		if r := job.Relaunch; r != nil {
			c.expect(!job.Finished(), "job %d has ended, and keeps its failed launches", job.ID)
			c.expect(len(r.Failed) <= maxFailedHosts && rising(r.Hosts()), "job %d's failed launches are too many, or out of order", job.ID)
			if r.Until != 0 {
				paused = r.Hosts()
			}
		}
		c.expect(slices.Equal(job.Request.Failed, paused), "job %d keeps off %v, and should keep off %v", job.ID, job.Request.Failed, paused)
	}
	for run := range c.runs.Values() {
		c.expect(len(run.FailedOn) <= maxFailedOn && rising(run.FailedOn), "run %s's failed launches are too many, or out of order", run.ID)
	}
	for host := range c.Hosts() {
		var users []uint32
		for _, f := range host.Failures {
			users = append(users, f.UID)
			c.expect(f.Until == 0 || f.InARow >= failuresToPause, "%s takes no jobs of %s after only %d failures", host.Name, f.User, f.InARow)
		}
		c.expect(len(users) <= maxFailingUsers && rising(users), "%s's failed launches are too many, or out of order", host.Name)
		c.expect(slices.Equal(host.Failures, c.vacant.Host(host.Name).Failures), "%s's failed launches are out of date in the vacant ledger", host.Name)
	}
}

func rising[T string | uint32](list []T) bool {
	return slices.IsSorted(list) && len(slices.Compact(slices.Clone(list))) == len(list)
}
