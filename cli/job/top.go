package job

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/render"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

func topCommand(a *base.App) *cobra.Command {
	request, order := filter{ListRequest: api.ListRequest{Expand: true}}, "cpu"
	cmd := &cobra.Command{
		Use:   "top [ID]...",
		Short: "Show what running jobs use, against what they asked for",
		Example: `  xce job top --user ann
  xce job top --host w7 --sort mem`,
		Args: arg.JobIDs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := request.resolve(cmd.Context(), a, args); err != nil {
				return err
			}
			if len(request.States) == 0 {
				request.States = []model.State{model.Runs, model.Susp}
			}
			jobs := []api.Job{}
			err := eachJob(cmd.Context(), a, request, func(job *api.Job, _ iter.Seq[string]) error {
				if job.StartTime != nil { // a job that was stopped while it waited has not started
					jobs = append(jobs, *job)
				}
				return nil
			})
			if err != nil {
				return err
			}
			if len(args) > 0 && len(jobs) == 0 {
				a.Notef("nothing that was named is running; see xce job list")
			}
			slices.SortStableFunc(jobs, func(x, y api.Job) int { return cmp.Compare(topSortKey(&y, order), topSortKey(&x, order)) })
			if a.JSON {
				return render.JSON(a.Stdout, jobs)
			}
			table := render.NewTable(a.Stdout, !a.NoHeader, topColumns...)
			for i := range jobs {
				table.Row(topRow(&jobs[i])...)
			}
			return table.Flush()
		},
	}
	request.addFlags(cmd)
	flags := cmd.Flags()
	flags.Var(arg.AppendList(&request.States, parse.OneOf(model.Runs, model.Susp)), "state", "only jobs in `STATE,...`: RUN or SUSP")
	flags.Var(arg.AppendList(&request.hosts, parse.Text), "host", "only the jobs that run on `HOST,...`")
	flags.Var(arg.Into(&order, parse.OneOf("cpu", "mem", "id")), "sort", "order by `KEY`: cpu or mem, from the most in use now, or id (default cpu)")
	return a.WithTable(cmd)
}

// topSortKey is highest for the job that comes first. A job with no figure comes last.
func topSortKey(job *api.Job, order string) float64 {
	switch {
	case order == "cpu" && job.Use != nil && job.Use.CPUNow != nil:
		return *job.Use.CPUNow
	case order == "mem" && job.MemNow != nil:
		return float64(*job.MemNow)
	}
	return -1
}

var topColumns = []string{"ID", "STATE", "USER", "TIME", "SLOTS", "CPU_NOW", "CPU_TIME", "CPU%", "MEM", "MEM_NOW", "PEAK_MEM", "MEM%", "HOSTS", "NAME"}

// topRow has ? for a figure that is missing or stale, and no space in any cell but the name.
func topRow(job *api.Job) []string {
	use := cmp.Or(job.Use, &api.Use{Slots: job.Slots * int64(job.Tasks), Mem: job.Mem})
	size := func(bytes int64) string { return strings.ReplaceAll(units.Size(bytes), " ", "") }
	cpuNow, cpuTime, cpuPercent, mem, memNow, peak, memPercent := "?", "?", "?", "", "?", "?", "?"
	if use.CPUNow != nil {
		cpuNow = fmt.Sprintf("%.2f", *use.CPUNow)
	}
	if job.MemNow != nil {
		memNow = size(*job.MemNow)
	}
	if use.CPUEfficiency != nil {
		cpuTime, cpuPercent, peak = cmp.Or(format.Elapsed(job.CPUTime), "0s"), formatPercent(*use.CPUEfficiency), size(job.PeakMem)
	}
	if limit := cmp.Or(use.Mem, job.MemCap); limit == 0 {
		memPercent = ""
	} else if mem = size(limit); use.MemEfficiency != nil {
		memPercent = formatPercent(*use.MemEfficiency)
	}
	return []string{
		job.ID, string(job.State), job.User, format.Elapsed(job.RunTime), fmt.Sprint(use.Slots),
		cpuNow, cpuTime, cpuPercent, mem, memNow, peak, memPercent, format.Hosts(job.Hosts), job.Name,
	}
}
