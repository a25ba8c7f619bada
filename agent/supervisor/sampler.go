package supervisor

import (
	"time"

	"xce/fsm/model"
)

const (
	sampleTick = time.Second / 20
	// The agent gets samples a second after a start, and then ever less often.
	firstReport, longestReport = time.Second, 8 * time.Second
)

// sample measures the tasks for as long as there are any, and starts again when a task starts.
func (s *supervisor) sample() {
	for range s.started {
		newest := time.Now()
		reported := newest
		for live := true; live; {
			began := time.Now()
			var samples []model.Sample
			if samples, live = s.host.Sample(); len(samples) > 0 && began.Sub(reported) >= min(max(reported.Sub(newest), firstReport), longestReport) {
				reported = began
				s.reportSamples(samples)
			}
			time.Sleep(20 * time.Since(began)) // so that many tasks cost a small part of one core
			select {
			case <-s.started:
				newest, live = time.Now(), true
				time.Sleep(sampleTick)
			case <-time.After(min(sampleTick+began.Sub(newest)/8, time.Second)):
			}
		}
	}
}

func (s *supervisor) reportSamples(samples []model.Sample) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.agent != nil && s.agent.format >= model.Format2 {
		s.agent.samples = samples
		s.notifyAgent()
	}
}
