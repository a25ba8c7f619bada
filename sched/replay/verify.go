package replay

import (
	"fmt"
	"slices"
	"strings"

	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

// Session is one pass of the scheduler that decided something. Sessions are numbered from 1.
type Session struct {
	Entry int // its index among the recording's entries
	Plan  *state.Schedule
}

// Sessions lists the recorded passes in order.
func (r *Recording) Sessions() (sessions []Session) {
	for i, entry := range r.Entries {
		for _, command := range entry.Commands {
			if plan, ok := command.(*state.Schedule); ok {
				sessions = append(sessions, Session{i, plan})
			}
		}
	}
	return sessions
}

// Verify runs the scheduler again on the state that each session was computed from, and then State.Check on the final
// state. It returns how many plans matched. It skips a session whose state is older than the recording.
func (r *Recording) Verify() (same int, err error) {
	sessions := r.Sessions()
	wanted := map[uint64]int{} // for each view, the last session that needs it
	for i, session := range sessions {
		wanted[session.Plan.ViewIndex] = i
	}
	views := map[uint64]*state.State{r.Start.Index: r.Start}
	now, applied := r.Start.Fork(), 0
	advance := func(to int) {
		for ; applied < to; applied++ {
			entry := r.Entries[applied]
			now.Apply(entry.Index, entry.Time, entry.Commands)
			if _, needed := wanted[entry.Index]; needed {
				views[entry.Index], now = now, now.Fork()
			}
		}
	}
	for i, session := range sessions {
		advance(session.Entry)
		index := session.Plan.ViewIndex
		if index < r.Start.Index {
			continue
		}
		view := views[index]
		if view == nil {
			return same, fmt.Errorf("session %d differs: it was made from log entry %d, which is not among those before it", i+1, index)
		}
		if how := difference(view, session.Plan, sched.Pass(view)); how != "" {
			return same, fmt.Errorf("session %d differs: %s", i+1, how)
		}
		if same++; wanted[index] == i {
			delete(views, index)
		}
	}
	advance(len(r.Entries))
	if err := now.Check(); err != nil {
		return same, fmt.Errorf("the state at the end does not add up: %w", err)
	}
	return same, nil
}

// Versions lists the versions of xce that the controllers ran. Another version may decide differently.
func (r *Recording) Versions() (versions []string) {
	note := func(node *model.Node) {
		if node.Role == model.RoleController && node.Version != "" && !slices.Contains(versions, node.Version) {
			versions = append(versions, node.Version)
		}
	}
	for node := range r.Start.Nodes() {
		note(node)
	}
	for _, entry := range r.Entries {
		for _, command := range entry.Commands {
			if enroll, ok := command.(*state.Enroll); ok {
				note(&enroll.Node)
			}
		}
	}
	return versions
}

// difference describes the first decision in which two plans differ, or is empty.
func difference(view *state.State, recorded, fresh *state.Schedule) string {
	if recorded.Time != fresh.Time {
		return fmt.Sprintf("it was made at %v, but its view is of %v", recorded.Time.Wall(), fresh.Time.Wall())
	}
	was, is := append(decisions(view, recorded), "nothing more"), append(decisions(view, fresh), "nothing more")
	for i := range min(len(was), len(is)) {
		if was[i] != is[i] {
			return fmt.Sprintf("decision %d was recorded as %q, and is now %q", i+1, was[i], is[i])
		}
	}
	return ""
}

// decisions describes each decision of a plan.
func decisions(view *state.State, plan *state.Schedule) (lines []string) {
	for _, list := range []struct {
		verb string
		runs []model.RunID
	}{{"suspend", plan.Suspend}, {"evict", plan.Evict}, {"resume", plan.Resume}} {
		for _, id := range list.runs {
			lines = append(lines, fmt.Sprintf("%s job %s (placement %d)", list.verb, label(view, id.Ref), id.Serial))
		}
	}
	for _, start := range plan.Start {
		lines = append(lines, fmt.Sprintf("start job %s on %s", label(view, start.Ref), describeHosts(start.Parts)))
	}
	return lines
}

func label(view *state.State, ref model.Ref) string {
	if job := view.Job(ref.Job); job != nil && job.All().Has(ref.Elem) {
		return job.DisplayID(ref.Elem)
	}
	return fmt.Sprintf("%d (element %d)", ref.Job, ref.Elem)
}

func describeHosts(parts []state.HostTasks) string {
	var hosts []string
	for _, part := range parts {
		if part.Tasks != 1 {
			part.Host += fmt.Sprintf(" (%d tasks)", part.Tasks)
		}
		hosts = append(hosts, part.Host)
	}
	return strings.Join(hosts, ", ")
}
