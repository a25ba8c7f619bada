package status

import (
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

// eachElement visits a job, or one by one the elements that share it, which visit must not keep.
func eachElement(j *job, visit func(*job)) {
	if j.Array == nil {
		visit(j)
		return
	}
	element := *j
	element.Array, element.unfolded = nil, true
	for element.ID = range j.ElementIDs() {
		element.indexes = element.ID[len(j.base)+1:]
		visit(&element)
	}
}

// path returns one of the job's files, which an element that shared a row has only as a pattern.
func (j *job) path(file string) string {
	if !j.unfolded {
		return file
	}
	element, _ := model.ParseTarget(j.ID) // the cluster wrote it
	return model.Place{Job: element.Job, Index: element.Indexes.Index(0), ElementID: model.JobID(j.ElementID), Name: j.Name}.Path(j.Dir, file)
}

// gatherer passes jobs on, but joins the elements of an array that never started and stand alike, as in 17_[2,5-9%2].
type gatherer struct {
	visit   func(*job)
	partial bool // only some elements were asked for, so the throttle is left out
	groups  []*group
}

type group struct {
	first *job
	spans []model.Span
}

func (g *gatherer) add(j *job) {
	if len(g.groups) > 0 && g.groups[0].first.base != j.base {
		g.flush()
	}
	array, err := model.ParseArray(j.indexes)
	if err != nil || j.StartTime != nil || j.state == completed || j.expired {
		eachElement(j, g.visit)
		return
	}
	i := slices.IndexFunc(g.groups, func(other *group) bool { return other.first.state == j.state && other.first.reason == j.reason })
	if i < 0 {
		i, g.groups = len(g.groups), append(g.groups, &group{first: j})
	}
	g.groups[i].spans = append(g.groups[i].spans, array.Spans...)
}

// flush must follow the last add.
func (g *gatherer) flush() {
	for _, group := range g.groups {
		j := group.first
		if len(group.spans) > 1 || group.spans[0].Count > 1 {
			j.indexes = formatSpans(group.spans)
			j.Array = &api.ArraySummary{Indexes: j.indexes}
			if j.Throttle > 0 && !g.partial {
				j.indexes += "%" + number(j.Throttle)
			}
			j.ID = j.base + "_[" + j.indexes + "]"
		}
		g.visit(j)
	}
	g.groups = nil
}

// formatSpans spells out all but long ranges with a step, since some clients read only commas and dashes.
func formatSpans(spans []model.Span) string {
	const spelledOut = 1000
	var runs []model.Span
	for _, span := range spans {
		pieces := []model.Span{span}
		if span.Step > 1 && span.Count <= spelledOut {
			pieces = nil
			for i := range span.Count {
				pieces = append(pieces, model.Span{First: span.First + i*span.Step, Step: 1, Count: 1})
			}
		}
		for _, piece := range pieces {
			if n := len(runs) - 1; n >= 0 && runs[n].Step == 1 && piece.Step == 1 && runs[n].First+runs[n].Count == piece.First {
				runs[n].Count += piece.Count
			} else {
				runs = append(runs, piece)
			}
		}
	}
	parts := make([]string, len(runs))
	for i, run := range runs {
		if parts[i] = number(run.First); run.Count > 1 {
			parts[i] += "-" + number(run.First+(run.Count-1)*run.Step) + either(run.Step > 1, ":"+number(run.Step), "")
		}
	}
	return strings.Join(parts, ",")
}
