package sched

import (
	"strings"
	"testing"
)

func TestBackfillUnderALimitCountsOnAllJobsThatEndByTheReservedTime(t *testing.T) {
	// A log in the first format must be decided as it was.
	for want, c := range map[string]*cluster{"6@w1": newCluster(t).upgraded(), "nothing": newCluster(t)} {
		for line := range strings.Lines(`policy scheduler: {policy: easy}
			policy limits: [{name: cap, max: {slots: 5}}]
			worker w1 slots=8
			worker w2 slots=2
			submit ann time=10m on=w1
			submit ann time=1h on=w1
			submit ann time=1h on=w2 count=2
			pass -> 1@w1 2@w1 3@w2 4@w2
			submit ann slots=3
			submit ann time=2h`) {
			c.step(strings.TrimSpace(line))
		}
		c.step("pass -> " + want)
	}
}
