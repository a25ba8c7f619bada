package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"xce/fsm/model"
	"xce/sched/replay/whatif"
)

// bins is how many points each line of a plot has.
const bins = 240

// period is the time that the plots cover.
type period struct {
	from model.Time
	bin  time.Duration
}

func periodOf(scenarios []Scenario) period {
	from, to := model.Never, model.Time(0)
	for _, scenario := range scenarios {
		if samples := scenario.Outcome.Samples; len(samples) > 0 {
			from, to = min(from, samples[0].At), max(to, samples[len(samples)-1].At)
		}
	}
	from = min(from, to)
	return period{from, max(to.Sub(from), time.Second)/bins + 1}
}

func (p period) binOf(at model.Time) int { return min(max(int(at.Sub(p.from)/p.bin), 0), bins-1) }

// means returns a level's mean in each bin.
func (p period) means(samples []whatif.Sample, level func(whatif.Levels) int64) []float64 {
	values := make([]float64, bins)
	for i := 1; i < len(samples); i++ {
		for at, end := samples[i-1].At, samples[i].At; at < end; {
			bin := p.binOf(at)
			until := min(end, p.from.Add(time.Duration(bin+1)*p.bin))
			values[bin] += float64(level(samples[i-1].Levels)) * float64(until.Sub(at)) / float64(p.bin)
			at = until
		}
	}
	return values
}

// waits returns the mean wait of the jobs submitted in each bin, or NaN where there are none.
func (p period) waits(jobs []whatif.Job) []float64 {
	values, counts := make([]float64, bins), make([]float64, bins)
	for i := range jobs {
		bin := p.binOf(jobs[i].Submitted)
		values[bin], counts[bin] = values[bin]+jobs[i].Wait.Seconds(), counts[bin]+1
	}
	for bin := range values {
		values[bin] /= counts[bin]
	}
	return values
}

// label returns the axis label for the time at a fraction of the period.
func (p period) label(fraction float64) string {
	layout := time.DateOnly
	switch length := p.bin * bins; {
	case length < time.Hour:
		layout = time.TimeOnly
	case length < 10*24*time.Hour:
		layout = "Jan 2 15:04"
	}
	return p.from.Add(time.Duration(fraction * bins * float64(p.bin))).Wall().Format(layout)
}

// quantiles returns the waits from the shortest to the longest, one for each bin.
func quantiles(jobs []whatif.Job) []float64 {
	if len(jobs) == 0 {
		return nil
	}
	waits := make([]float64, len(jobs))
	for i := range jobs {
		waits[i] = jobs[i].Wait.Seconds()
	}
	slices.Sort(waits)
	values := make([]float64, bins)
	for bin := range values {
		values[bin] = waits[((bin+1)*len(waits)-1)/bins]
	}
	return values
}

func (p *page) plots() {
	span := periodOf(p.scenarios)
	use := plot{title: "Slots in use", x: span.label}
	queue := plot{title: "Jobs waiting", x: span.label}
	waits := plot{title: "Mean wait, by time of submit", x: span.label, seconds: true}
	spread := plot{title: "Wait, by share of jobs that waited no longer", seconds: true}
	spread.x = func(fraction float64) string { return fmt.Sprint(math.Round(100*fraction), "%") }
	var longest []whatif.Sample
	for i, scenario := range p.scenarios {
		o, class := scenario.Outcome, fmt.Sprint("side", len(p.scenarios)-i)
		use.add(scenario.Name, class, span.means(o.Samples, func(l whatif.Levels) int64 { return l.Busy }))
		queue.add(scenario.Name, class, span.means(o.Samples, func(l whatif.Levels) int64 { return l.Waiting }))
		waits.add(scenario.Name, class, span.waits(o.Jobs))
		spread.add(scenario.Name, class, quantiles(o.Jobs))
		if n := len(o.Samples); n > 0 && (longest == nil || o.Samples[n-1].At > longest[len(longest)-1].At) {
			longest = o.Samples
		}
	}
	use.add("Capacity", "capacity", span.means(longest, func(l whatif.Levels) int64 { return l.Capacity }))
	p.writef("<p>Times are in UTC. Each step of a line over time is the mean over %s.</p>\n", whatif.FormatSeconds(span.bin.Seconds()))
	for _, plot := range []*plot{&use, &queue, &waits, &spread} {
		plot.draw(p)
	}
}
