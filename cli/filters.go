package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// jobFilter is what job list and job top select by. An unknown queue or host is refused, so that it does not look like an empty list.
type jobFilter struct {
	api.ListRequest
	users, queues, hosts, names []string
}

func (f *jobFilter) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(onto(&f.users, parseText), "user", "only the jobs of `USER,...`")
	flags.Var(onto(&f.queues, parseText), "queue", "only the jobs in `QUEUE,...`")
	flags.Var(gatherLists(&f.names, parsePatterns), "name", "only the jobs whose names match `PATTERN,...`, as in 'regr*'")
}

// parsePatterns keeps a list whole as well, since a job's name may hold a comma.
func parsePatterns(text string) ([]string, error) {
	_, err := parseText(text)
	return slices.Compact(append([]string{text}, option.SplitList(text)...)), err
}

// settle vets the filter and some ids, and puts them into the request.
func (f *jobFilter) settle(ctx context.Context, a *app, ids []string) (err error) {
	if len(ids) > 0 {
		f.IDs, f.All = ids, true
		if err := a.checkJobs(ctx, ids); err != nil {
			return err
		}
	}
	if f.Users, err = a.resolveUsers(ctx, f.users); err != nil {
		return err
	}
	if len(f.Users) == 1 {
		f.User, f.Users = f.Users[0], nil
	}
	if len(f.names) == 1 {
		f.NamePattern = f.names[0]
	}
	// The cluster vets a queue or a host only if it comes alone.
	var singly []api.ListRequest
	if len(f.queues) == 1 {
		f.Queue = f.queues[0]
	} else {
		for _, queue := range f.queues {
			f.Queues, singly = f.queues, append(singly, api.ListRequest{Queue: queue, Limit: 1})
		}
	}
	if len(f.hosts) == 1 {
		f.Host = f.hosts[0]
	} else {
		for _, host := range f.hosts {
			f.Hosts, singly = f.hosts, append(singly, api.ListRequest{Host: host, Limit: 1})
		}
	}
	for _, request := range singly {
		if _, err := call(ctx, a, api.JobList, request); err != nil {
			return err
		}
	}
	return nil
}

// nameTest stands in for the cluster, which takes one pattern, if there are several.
func (f *jobFilter) nameTest() func(name string) bool {
	var tests []func(string) bool
	for _, pattern := range f.names {
		tests = append(tests, model.NameMatcher(pattern))
	}
	return func(name string) bool {
		return len(tests) < 2 || slices.ContainsFunc(tests, func(matches func(string) bool) bool { return matches(name) })
	}
}

// checkJobs refuses an id that never existed. A list would only leave it out, but a wait that is not held refuses it.
func (a *app) checkJobs(ctx context.Context, ids []string) error {
	_, err := call(ctx, a, api.JobWait, api.WaitRequest{IDs: ids})
	return err
}

// resolveUsers adds the names of users that are given by number, and warns of each whom neither this host nor the cluster knows.
func (a *app) resolveUsers(ctx context.Context, typed []string) (users []string, err error) {
	for _, user := range typed {
		name, _, found := option.LookUpUser(user)
		if !found {
			if err := a.warnIfUnknown(ctx, user); err != nil {
				return nil, err
			}
		}
		users = append(users, user, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(users))), nil
}

// warnIfUnknown looks for any trace of a user in the cluster, which may have users that this host lacks, or had.
func (a *app) warnIfUnknown(ctx context.Context, user string) error {
	jobs, err := call(ctx, a, api.JobList, api.ListRequest{All: true, User: user, Limit: 1})
	if err != nil || len(jobs.Jobs) > 0 {
		return err
	}
	// A refusal of one of these only means that it cannot vouch for the user.
	totals, _ := call(ctx, a, api.UsageReport, api.UsageRequest{By: "user"})
	var names []string
	for _, total := range totals {
		names = append(names, total.Name)
	}
	if slices.Contains(names, user) {
		return nil
	}
	if tokens, _ := call(ctx, a, api.TokenList, api.TokenListRequest{User: user}); len(tokens) > 0 {
		return nil
	}
	if entries, _ := call(ctx, a, api.AuditList, api.AuditRequest{User: user}); len(entries) > 0 {
		return nil
	}
	a.notef("warning: there is no user %.80q on this host, or in the cluster's records%s%s", user,
		model.Suggest(user, names), onlyIf(strings.ContainsAny(user, "*?["), "; --user takes names, not patterns"))
	return nil
}
