package state

import (
	"slices"
	"strings"

	"xce/fsm/model"
)

// Format 1 records who killed or requeued a job, and why a worker was drained, only in messages. All the code that parses them is here.

// withUsersFromDetail returns a job's or run's record with the name of the user who killed or requeued it, which format 1 has only in the
// Detail. Restore calls it, so a state in memory always has the name in a field.
func (r Record) withUsersFromDetail() Record {
	return r.withUsers(func(user string, reason model.Reason, detail string) string {
		if name, found := strings.CutPrefix(detail, model.UserDetail(reason, "")); found && user == "" && (reason == model.Killed || reason == "") {
			return name
		}
		return user
	})
}

// inFormat1 undoes withUsersFromDetail, since an older controller could not read those fields.
func (r Record) inFormat1() Record {
	return r.withUsers(func(string, model.Reason, string) string { return "" })
}

// withUsers replaces Run.EndedBy and UnstartedEnd.KilledBy. It changes copies, since a state may share the originals.
func (r Record) withUsers(replace func(user string, reason model.Reason, detail string) string) Record {
	if run := r.Run; run != nil {
		if user := replace(run.EndedBy, run.Reason, run.Detail); user != run.EndedBy {
			r.Run = new(*run)
			r.Run.EndedBy = user
		}
	}
	if r.Job != nil && len(r.Job.EndedUnstarted) > 0 {
		r.Job = new(*r.Job)
		r.Job.EndedUnstarted = slices.Clone(r.Job.EndedUnstarted)
		for i, end := range r.Job.EndedUnstarted {
			r.Job.EndedUnstarted[i].KilledBy = replace(end.KilledBy, end.Reason, end.Detail)
		}
	}
	return r
}

// DrainCause returns why a worker is drained until an admin resumes it, or 0 if it is not.
// A drain that was stored in format 1 has no DrainedFor, and is recognized by its reason.
func DrainCause(worker *model.Worker) model.DrainCause {
	switch {
	case !worker.Draining || worker.DrainedByHealth:
		return 0
	case worker.DrainedFor != 0:
		return worker.DrainedFor
	case strings.HasPrefix(worker.DrainReason, CannotLaunch):
		return model.DrainedForLaunch
	case strings.HasPrefix(worker.DrainReason, HookFailed):
		return model.DrainedForHook
	}
	return model.DrainedByAdmin
}
