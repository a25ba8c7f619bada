package jobs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/wire"
	"xce/cli/compat"
	"xce/cli/slurm/option"
	"xce/cli/slurm/report"
	"xce/fsm/model"
)

// query chooses jobs. An empty filter allows any job.
type query struct {
	ids   []string
	steps map[string][]string // by id, for ids that were given only in the form 17.batch

	users, partitions, names, accounts, qos, wckeys, licences, nodes []string

	finished bool // include finished jobs that ended at or after since
	expired  bool // include named jobs whose records have expired
	// These filters only save work: the command checks the rows again.
	inStates     []api.State
	since, until *time.Time

	named     map[string]bool // the ids, as a set
	oldLeader *bool           // whether the leader runs the first release; nil until it has been asked
}

// onlyRecent limits the query to the finished jobs that Slurm's controller would still know.
func (q *query) onlyRecent(now time.Time) { q.since = new(now.Add(-report.MinJobAge)) }

// addIDs takes ids such as 17, 17_3, 17_[1-5%2] and 17.batch.
func (q *query) addIDs(words []string) error {
	whole := map[string]bool{}
	for _, word := range words {
		text, step, hasStep := strings.Cut(word, ".")
		target, err := option.ParseID(text)
		if err != nil || hasStep && step != batchStep && step != "extern" && !isNumber(step) {
			return fmt.Errorf("%s: %.60s", "Invalid job id", word)
		}
		id := target.String()
		if q.named == nil {
			q.named = map[string]bool{}
		}
		q.named[id] = true
		if q.ids, whole[id] = append(q.ids, id), whole[id] || !hasStep; hasStep {
			if q.steps == nil {
				q.steps = map[string][]string{}
			}
			q.steps[id] = append(q.steps[id], step)
		}
	}
	for id := range q.steps {
		if whole[id] {
			delete(q.steps, id)
		}
	}
	return nil
}

// jobQuery returns the query for one job or some of its elements, however old. It returns nil for a malformed id, or a step's.
func jobQuery(id string) *query {
	q := &query{finished: true, expired: true}
	if q.addIDs([]string{id}) != nil || q.steps != nil {
		return nil
	}
	return q
}

// stepsOf returns the steps that were asked for, or nil for the job with all of them.
func (q *query) stepsOf(j *job) []string {
	var steps []string
	for _, id := range []string{j.ID, j.arrayID, j.slurmID()} {
		if q.named[id] && q.steps[id] == nil {
			return nil
		}
		steps = append(steps, q.steps[id]...)
	}
	slices.Sort(steps)
	return slices.Compact(steps)
}

// namesElement reports whether an element was asked for by an id of its own, and not as a part of its array.
func (q *query) namesElement(j *job) bool {
	return j.indexes != "" && !q.named[j.arrayID] && len(q.ids) > 0
}

// request builds the list request, with every filter, so that the server does the filtering.
func (q *query) request() api.ListRequest {
	r := api.ListRequest{
		IDs: q.ids, All: q.finished, States: q.inStates, Since: q.since, Until: q.until, Expand: true, Fold: true, Details: true,
		Users: q.users, Queues: q.partitions, Names: q.names, Projects: q.accounts, Hosts: q.nodes, Resources: q.licences,
	}
	if slices.Contains(q.accounts, option.DefaultAccount) {
		r.Projects = append(slices.Clip(q.accounts), "")
	}
	for _, qos := range q.qos {
		if r.Labels = append(r.Labels, "qos="+qos); qos == defaultQOS {
			r.Labels = append(r.Labels, "qos=")
		}
	}
	for _, wckey := range q.wckeys {
		r.Labels = append(r.Labels, "wckey="+wckey)
	}
	return r
}

// each visits the jobs that the query matches, in the order of their ids. Equal elements that have not run come as one row.
func (q *query) each(s *report.Session, visit func(*job)) error {
	for page, err := range s.Client.JobPages(s.Ctx, q.request()) {
		if err != nil {
			return err
		}
		// An expired job matches by id alone, since its other fields are gone.
		for _, gone := range report.If(q.expired, page.Expired, nil) {
			j := newJob(api.Job{ID: gone.ID, State: gone.State, ElementID: gone.ElementID}, nil)
			if j.expired = true; strings.Contains(gone.ID, "[") {
				j.Array = &api.ArraySummary{Indexes: j.indexes}
			}
			visit(j)
		}
		for _, row := range page.Jobs {
			clusterLicences, err := licencesFor(s, &row)
			if err != nil {
				return err
			}
			if err := q.fillFrontend(s, &row); err != nil {
				return err
			}
			j := newJob(row, clusterLicences)
			j.namedBySlurmID = q.named[j.slurmID()]
			visit(j)
		}
	}
	return nil
}

// fillFrontend reads a job's front end from its label, but only under a leader of the first release, which has no field for the front end.
func (q *query) fillFrontend(s *report.Session, row *api.Job) error {
	if row.Details == nil || row.Frontend != "" || model.Frontend(row.Labels["via"]).Dialect() == "" {
		return nil
	}
	if q.oldLeader == nil {
		_, err := api.JobList.Call(s.Ctx, s.Client, api.ListRequest{IDs: []string{row.ID}, Users: []string{row.User}, Limit: 1}) // such a leader refuses the field Users
		if err != nil && !wire.IsTooNew(err) {
			return err
		}
		q.oldLeader = new(err != nil)
	}
	if *q.oldLeader {
		row.Frontend = row.Labels["via"]
	}
	return nil
}

// licencesFor returns the cluster's licences, if they are needed to tell a job's licences from its per-host resources.
func licencesFor(s *report.Session, row *api.Job) (map[string]int64, error) {
	for name := range row.Resources {
		if name != model.Mem {
			if err := s.LoadPolicy(); err != nil {
				return nil, err
			}
			return s.Policy.Resources, nil
		}
	}
	return nil, nil
}

// checkKnown fails unless Slurm's controller would know the job in an id, or some element of its array.
func checkKnown(s *report.Session, id string) error {
	job, _, _ := strings.Cut(id, "_")
	for _, err := range s.Client.Jobs(s.Ctx, api.ListRequest{IDs: []string{job}, All: true, Since: new(s.Now.Add(-report.MinJobAge)), Limit: 1}) {
		return err
	}
	return report.BareError("slurm_load_jobs error: Invalid job id specified")
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 10, 32)
	return err == nil
}

// userNames converts uids to names. It also returns a user that this host does not know, if any.
// The cluster may still know that user, so callers report it only if no job is found.
func userNames(users []string) (names []string, unknownUser string) {
	for _, who := range users {
		name, _, found := compat.LookUpUser(who)
		if names = append(names, name); !found {
			unknownUser = who
		}
	}
	return names, unknownUser
}
