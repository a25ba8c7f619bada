package jobs

import (
	"slices"
	"strconv"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/report"
	"xce/fsm/model"
)

// eachElement calls visit for a job, or for each element of a row that covers several. Visit must not keep the pointer.
func eachElement(j *job, visit func(*job)) {
	if j.Array == nil {
		visit(j)
		return
	}
	element := *j
	element.Array, element.fromRange = nil, true
	next := j.ElementID
	for element.ID = range j.ElementIDs() {
		if element.indexes = element.ID[len(j.arrayID)+1:]; next != 0 {
			element.ElementID, next = j.slurmElementID(next), next+1
		}
		visit(&element)
	}
}

// slurmElementID maps the id just past the array's reserved range to the array's own id, which its last element has.
func (j *job) slurmElementID(id uint64) uint64 {
	base, _ := strconv.ParseUint(j.arrayID, 10, 64) // the cluster wrote it
	return report.If(id == base+uint64(j.ArraySize), base, id)
}

// hasLast reports whether the row includes the array's last element.
func (j *job) hasLast() bool {
	if j.Array == nil || j.ElementID == 0 {
		return j.isLast()
	}
	return report.Number(int64(j.slurmElementID(j.ElementID+uint64(j.Array.Total)-1))) == j.arrayID
}

// path returns one of the job's file names. For an element that was expanded from a range, it fills in the pattern.
func (j *job) path(file string) string {
	if !j.fromRange {
		return file
	}
	element, _ := model.ParseTarget(j.ID) // the cluster wrote it
	return model.PathValues{Job: element.Job, Index: element.Indexes.Index(0), ElementID: model.JobID(j.ElementID), Name: j.Name}.Path(j.Dir, file)
}

// arrayGrouper forwards jobs to visit, but merges an array's unstarted elements that have the same state and reason, as in 17_[2,5-9%2].
type arrayGrouper struct {
	visit  func(*job)
	query  *query
	groups []*group
}

type group struct {
	first   *job
	spans   []model.Span
	hasLast bool
}

func (g *arrayGrouper) add(j *job) {
	if len(g.groups) > 0 && g.groups[0].first.arrayID != j.arrayID {
		g.flush()
	}
	array, err := model.ParseArray(j.indexes)
	if err != nil || j.StartTime != nil || j.Attempt > 0 || j.state == completed || j.expired {
		eachElement(j, g.visit)
		return
	}
	i := slices.IndexFunc(g.groups, func(other *group) bool { return other.first.state == j.state && other.first.reason == j.reason })
	if i < 0 {
		i, g.groups = len(g.groups), append(g.groups, &group{first: j})
	}
	g.groups[i].spans = append(g.groups[i].spans, array.Spans...)
	g.groups[i].hasLast = g.groups[i].hasLast || j.hasLast()
}

// flush visits the merged rows. Call it after the last add.
func (g *arrayGrouper) flush() {
	for _, group := range g.groups {
		// Slurm shows a range under the array's id for as long as the array's last element is in the range.
		j, partial := group.first, g.query.namesElement(group.first)
		if len(group.spans) > 1 || group.spans[0].Count > 1 || group.hasLast && !partial {
			if j.namedBySlurmID = false; group.hasLast {
				j.ElementID = 0
			}
			j.indexes = formatSpans(group.spans)
			j.Array = &api.ArraySummary{Indexes: j.indexes}
			if j.Throttle > 0 && !partial {
				j.indexes += "%" + report.Number(j.Throttle)
			}
			j.ID = j.arrayID + "_[" + j.indexes + "]"
		}
		g.visit(j)
	}
	g.groups = nil
}

// formatSpans lists each index of a stepped range, unless it is long, since some clients parse only commas and dashes.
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
		if parts[i] = report.Number(run.First); run.Count > 1 {
			parts[i] += "-" + report.Number(run.First+(run.Count-1)*run.Step) + report.If(run.Step > 1, ":"+report.Number(run.Step), "")
		}
	}
	return strings.Join(parts, ",")
}
