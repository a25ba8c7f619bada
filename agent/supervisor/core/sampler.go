package core

import (
	"time"

	"xce/fsm/model"
)

const (
	// Tasks are measured most often just after a start, and then ever less often.
	shortestSamplePause, longestSamplePause = time.Second / 20, time.Second
	// The same goes for sending the samples to the agent.
	shortestReportPause, longestReportPause = time.Second, 8 * time.Second
	// Each pause is longer by this many times what the measuring took, so that measuring uses a small part of one CPU.
	samplePauseFactor = 20
)

// sampler decides when the tasks' use of memory and CPU is measured.
type sampler struct {
	lastStart  time.Duration // when a task last started
	reportedAt time.Duration
	began      time.Duration // when the measuring in progress began, or 0
	earliest   time.Duration // for the next measuring
	due        time.Duration // when the timer is set for, or 0 if there is nothing to measure
}

// sampleSoon brings the next sample forward, because a task has just started.
func (c *Core) sampleSoon() {
	s := &c.sampler
	if s.lastStart = c.now; s.began != 0 {
		return
	}
	if s.due == 0 {
		s.reportedAt = c.now
	}
	if at := max(c.now, s.earliest); s.due == 0 || at < s.due {
		c.sampleAt(at)
	}
}

func (c *Core) sampleAt(at time.Duration) {
	c.sampler.due = at
	c.emit(SetTimer{sampleTimer, at})
}

func (c *Core) startSample() {
	if s := &c.sampler; s.began == 0 {
		s.began = c.now
		c.emit(Sample{})
	}
}

func (e Sampled) apply(c *Core) {
	s := &c.sampler
	if len(e.Samples) > 0 && s.began-s.reportedAt >= min(max(s.reportedAt-s.lastStart, shortestReportPause), longestReportPause) {
		if s.reportedAt = s.began; c.agent.format >= model.Format2 {
			c.agent.samples = e.Samples
			c.announceUpdate()
		}
	}
	pauseEnd, age := c.now+samplePauseFactor*e.Took, s.began-s.lastStart
	s.began, s.earliest, s.due = 0, pauseEnd+shortestSamplePause, 0
	if e.Live || age < 0 { // age is negative if a task started during the measuring
		c.sampleAt(pauseEnd + min(shortestSamplePause+max(age, 0)/8, longestSamplePause))
	}
}
