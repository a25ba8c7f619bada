package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/ulimit"
	"xce/cli/render"
)

// askAboutJob makes a command that prints one page about a job.
func askAboutJob[T any](a *app, verb, short, example string, endpoint api.Endpoint[api.JobRequest, T], page func(T) *render.Page) *cobra.Command {
	return a.withTimes(a.withJSON(&cobra.Command{
		Use:     verb + " ID",
		Short:   short,
		Example: example,
		Args:    oneJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			answer, err := call(cmd.Context(), a, endpoint, api.JobRequest{ID: args[0]})
			if err != nil {
				return err
			}
			return describe(a, answer, page)
		},
	}))
}

func jobPage(job api.Job) *render.Page {
	var page render.Page
	details := cmp.Or(job.Details, &api.Details{})
	page.Add("Job", job.ID)
	page.Add("Slurm id", onlyIf(job.ElementID != 0 && job.Array == nil, fmt.Sprint(job.ElementID)))
	page.Add("Name", job.Name)
	page.Add("State", string(job.State))
	page.Add("Reason", job.Reason)
	page.Add("Detail", inLocalTime(job.Detail))
	if job.ExitCode != nil {
		page.Add("Exit code", fmt.Sprint(*job.ExitCode))
	}
	if job.Array != nil {
		page.Add("Array", job.Array.Indexes)
		page.Add("Progress", formatProgress(job.Array.Counts))
	}
	page.Add("Throttle", onlyIf(details.Throttle > 0, plural(details.Throttle, "element")+" at once"))
	page.Add("Submitted by", details.Frontend)
	page.Add("User", job.User)
	page.Add("Queue", job.Queue)
	page.Add("Project", job.Project)
	page.Add("Priority", formatCount(job.Priority))
	page.Add("Labels", formatLabels(details.Labels))

	addRequest(&page, job, details)
	addHistory(&page, job, details)

	if details.Script != "" {
		page.Add("Script", plural(strings.Count(strings.TrimSuffix(details.Script, "\n"), "\n")+1, "line")+" (shown by --json)")
		page.Add("Arguments", render.Words(details.Command))
	} else {
		page.Add("Command", render.Words(details.Command))
	}
	page.Add("Directory", details.Dir)
	page.Add("Output", details.Output)
	if details.Error != details.Output {
		page.Add("Error", details.Error)
	}
	if details.Append != nil {
		page.Add("Append", map[bool]string{true: "yes", false: "no"}[*details.Append])
	}
	if len(details.Env) > 0 {
		page.Add("Environment", plural(len(details.Env), "variable")+" (shown by --json)")
	}
	if details.Umask != nil {
		page.Add("Umask", fmt.Sprintf("%04o", *details.Umask))
	}
	var limits []string
	for _, name := range slices.Sorted(maps.Keys(details.Ulimits)) {
		limits = append(limits, name+"="+ulimit.Format(name, details.Ulimits[name]))
	}
	page.Add("Ulimits", strings.Join(limits, " "))
	addSurroundings(&page, details)
	page.Add("Key", details.Key)
	return &page
}

// addRequest describes what a job asked for.
func addRequest(page *render.Page, job api.Job, details *api.Details) {
	each := ""
	switch {
	case job.Tasks <= 1:
	case job.Tasks == details.HostCount:
		each = " on each of " + plural(job.Tasks, "host")
	default:
		each = " for each of " + plural(job.Tasks, "task")
	}
	page.Add("Slots", fmt.Sprint(job.Slots, each))
	if job.Mem > 0 {
		page.Add("Memory", formatSize(job.Mem)+each, onlyIf(details.MemBasis != "", "(asked for by the "+details.MemBasis+")"))
	} else if details.AllMem {
		page.Add("Memory", "all of each host's")
	}
	if job.MemCap > 0 && len(details.Allocation) > 1 {
		page.Add("Memory cap", formatSize(job.MemCap)+" on each host")
	} else {
		page.Add("Memory cap", formatSize(job.MemCap))
	}
	page.Add("Resources", formatAmounts(job.Resources), onlyIf(details.AllResources, "all of each host's"))
	switch {
	case details.GPUsPerTask > 0:
		page.Add("GPUs", fmt.Sprint(job.GPUs, " in all, ", details.GPUsPerTask, " for each task"))
	case details.TasksPerGPU > 0:
		page.Add("GPUs", fmt.Sprint(job.GPUs, " in all, one for every ", plural(details.TasksPerGPU, "task")))
	case job.GPUs > 0 && (job.Resources["gpu"] == 0 || details.AllResources):
		page.Add("GPUs", fmt.Sprint(job.GPUs, " in all"))
	}
	page.Add("GPUs shown", onlyIf(details.TaskGPUs > 0, fmt.Sprint(details.TaskGPUs, " to each task")))
	if details.HostCount > 0 && details.HostCount < job.Tasks {
		page.Add("Spread over", plural(details.HostCount, "host"))
	}
	page.Add("Each host", formatFlag(details.EachHost))
	page.Add("Each task", formatFlag(details.EachTask))
	page.Add("Keep going", formatFlag(details.KeepGoing))
	page.Add("Only on", strings.Join(details.On, ","))
	page.Add("Not on", strings.Join(details.Avoid, ","))
	page.Add("Requires", formatLabels(details.Require))
	page.Add("Exclusive", formatFlag(details.Exclusive))
	page.Add("Time limit", formatLimit(job.TimeLimit))
	page.Add("Warn", formatWarning(details.Warning))
	page.Add("Hold", formatFlag(details.Hold))
	page.Add("Not before", formatTime(details.Begin))
	page.Add("After", strings.Join(details.After, " "))
	page.Add("Singleton", formatFlag(details.Singleton))
	page.Add("Rerunnable", formatFlag(details.Rerunnable))
	page.Add("Retries", formatCount(details.Retries))
}

// addHistory describes when and where a job ran, and what it used.
func addHistory(page *render.Page, job api.Job, details *api.Details) {
	page.Add("Submitted", formatTime(&job.SubmitTime))
	page.Add("Started", formatTime(job.StartTime))
	page.Add("Ended", formatTime(job.EndTime))
	page.Add("Attempt", formatCount(job.Attempt))
	page.Add("Run time", formatElapsed(job.RunTime))
	addUse(page, job)

	var hosts, steps []string
	for _, share := range details.Allocation {
		line := fmt.Sprintf("%s (%s)", share.Host, formatAmounts(share.Resources))
		if len(share.Devices) > 0 {
			line += ", devices " + formatLists(share.Devices)
		}
		hosts = append(hosts, line)
	}
	if len(hosts) == 0 {
		hosts = []string{strings.Join(job.Hosts, ",")}
	}
	page.Add("Hosts", hosts...)
	for _, step := range details.Steps {
		state := "running"
		if step.ExitCode != nil {
			state = fmt.Sprint("exit code ", *step.ExitCode)
		} else if step.EndTime != nil {
			state = "ended"
		}
		if step.Name != "" {
			state += " (" + step.Name + ")"
		}
		steps = append(steps, fmt.Sprintf("%d: %s, %s", step.Number, plural(step.Tasks, "task"), state+formatStepUse(step.Use)))
	}
	if len(steps) > 1 {
		page.Add("Steps", steps...)
	}
}

func whyPage(why api.Why) *render.Page {
	var page render.Page
	page.Add("Job", why.ID)
	page.Add("Reason", why.Reason)
	page.Add("Detail", inLocalTime(why.Detail))
	var hosts []string
	for _, cause := range why.Hosts {
		hosts = append(hosts, plural(cause.Count, "host")+": "+cause.Cause)
	}
	page.Add("Ruled out", hosts...)
	page.Add("Expected start", formatTime(why.ExpectedStart))
	return &page
}
