package cli

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
	"xce/fsm/model"
)

func (a *app) listCommand() *cobra.Command {
	var request jobFilter
	cmd := &cobra.Command{
		Use:   "list [ID]...",
		Short: "List unfinished jobs, or the named ones",
		Example: `  xce job list --user ann --state pend,run
  xce job list --all --name 'regr*'
  xce job list --expand --state exit 17`,
		Args: jobIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := request.settle(cmd.Context(), a, args); err != nil {
				return err
			}
			if a.json {
				list := render.NewList[api.Job](a.stdout)
				if err := a.eachJob(cmd.Context(), request, list.AddCopies); err != nil {
					return err
				}
				return list.Close()
			}
			table := render.NewTable(a.stdout, !a.noHeader, jobColumns...)
			err := a.eachJob(cmd.Context(), request, func(job *api.Job, ids iter.Seq[string]) error {
				row := jobRow(job)
				for row[0] = range ids {
					table.Row(row...)
				}
				return nil
			})
			if err != nil {
				return err
			}
			return table.Flush()
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&request.All, "all", "a", false, "finished jobs too")
	flags.Var(onto(&request.States, oneOf(model.Pend, model.Hold, model.Runs, model.Susp, model.Done, model.Exit)),
		"state", "only jobs in `STATE,...`: PEND, HOLD, RUN, SUSP, DONE or EXIT")
	request.addFlags(cmd)
	flags.BoolVar(&request.Expand, "expand", false, "a row for each element of an array")
	return a.withTable(cmd)
}

// eachJob visits the jobs on every page of a list, each with the ids that it stands for.
func (a *app) eachJob(ctx context.Context, request jobFilter, visit func(*api.Job, iter.Seq[string]) error) error {
	client, err := a.connect()
	if err != nil {
		return err
	}
	request.Fold = request.Expand // elements that are alike cross the wire once
	named := request.nameTest()
	for page, err := range client.JobPages(ctx, request.ListRequest) {
		if err != nil {
			return err
		}
		for _, gone := range page.Expired {
			a.notef("job %s ended as %s, and its record has expired", gone.ID, gone.State)
		}
		for i := range page.Jobs {
			job := &page.Jobs[i]
			if !named(job.Name) {
				continue
			}
			ids := slices.Values([]string{job.ID})
			if request.Fold {
				ids, job.Array = job.ElementIDs(), nil
			}
			if err := visit(job, ids); err != nil {
				return err
			}
		}
	}
	return nil
}

// The name comes last, so that its spaces and its width disturb no other column.
var jobColumns = []string{"ID", "STATE", "USER", "QUEUE", "TIME", "HOSTS", "INFO", "NAME"}

func jobRow(job *api.Job) []string {
	return []string{job.ID, string(job.State), job.User, job.Queue, formatElapsed(job.RunTime), briefHosts(job.Hosts), jobInfo(job), job.Name}
}

func briefHosts(hosts []string) string {
	const shown = 2
	if len(hosts) > shown+1 {
		return fmt.Sprintf("%s,+%d", strings.Join(hosts[:shown], ","), len(hosts)-shown)
	}
	return strings.Join(hosts, ",")
}

// jobInfo gives the short reason for a job's state, and an array's progress.
func jobInfo(job *api.Job) string {
	switch {
	case job.Stuck != "":
		rest := *job
		rest.Stuck = ""
		return strings.TrimPrefix(jobInfo(&rest)+", stuck "+job.Stuck, ", ")
	case job.Array != nil && job.Reason != "" && job.Reason != string(model.Failed):
		return formatProgress(job.Array.Counts) + " (" + job.Reason + ")"
	case job.Array != nil:
		return formatProgress(job.Array.Counts)
	case job.Reason == string(model.Failed) && job.ExitCode != nil:
		return fmt.Sprintf("%s(%d)", job.Reason, *job.ExitCode)
	}
	return job.Reason
}
