package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

func (a *app) workerCommand() *cobra.Command {
	return group("worker", "See, drain and remove the hosts that run jobs",
		listNamed(a, "List the workers, with what is used of each", api.WorkerList, workerColumns, workerRow),
		a.withTimes(showNamed(a, "Describe a worker", api.WorkerShow, workerPage)),
		a.drainCommand(),
		a.switchNamed("resume", "Let a drained worker take jobs again", "Resumed worker", api.WorkerResume),
		a.workerRemoveCommand())
}

// workerRemoveCommand is cluster remove, but a slip cannot cost a live controller that is no worker.
func (a *app) workerRemoveCommand() *cobra.Command {
	cmd := a.removeCommand()
	cmd.Short = "Take a worker out of the cluster, even if it is a controller too"
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if _, err := call(cmd.Context(), a, api.WorkerShow, api.NameRequest{Name: name}); model.KindOf(err) != model.NotFound {
			return err
		}
		cluster, err := call(cmd.Context(), a, api.ClusterStatus, api.None{})
		if slices.ContainsFunc(cluster.Controllers, func(c api.Controller) bool { return c.Name == name && c.Alive }) {
			return fmt.Errorf("%s is a controller, and no worker; to take it out all the same, run xce cluster remove %[1]s", name)
		}
		return err
	}
	return cmd
}

var workerColumns = []string{"NAME", "STATE", "JOBS", "SLOTS", "MEMORY", "RESOURCES", "REASON"}

func workerRow(w api.Worker) []string {
	inUse := func(name string) string {
		return units.Quantity(name, w.Resources[name].Used) + "/" + units.Quantity(name, w.Resources[name].Total)
	}
	var others []string
	for _, name := range otherResources(w) {
		others = append(others, name+"="+inUse(name))
	}
	return []string{w.Name, string(w.State), fmt.Sprint(w.Jobs), inUse(model.Slots), inUse(model.Mem), strings.Join(others, ","), w.Reason}
}

func workerPage(w api.Worker) *render.Page {
	inUse := func(name string) string {
		return units.Quantity(name, w.Resources[name].Used) + " of " + units.Quantity(name, w.Resources[name].Total) + " used"
	}
	var page render.Page
	page.Add("Worker", w.Name)
	page.Add("State", string(w.State))
	page.Add("Reason", w.Reason)
	page.Add("Address", w.Address)
	page.Add("Version", w.Version)
	page.Add("Jobs", fmt.Sprint(w.Jobs))
	page.Add("Slots", inUse(model.Slots))
	page.Add("Memory", inUse(model.Mem))
	if t := w.Topology; t != nil {
		page.Add("Processors", strings.Join([]string{plural(t.Sockets, "socket"), plural(t.NUMANodes, "NUMA node"), plural(t.Cores, "core"), plural(t.Threads, "thread")}, ", "))
		page.Add("CPU binding", map[bool]string{true: "each job has cores of its own", false: "none; jobs share the cores"}[t.Confines])
	}
	page.Add("Containers", formatFlag(w.Containers))
	var others []string
	for _, name := range otherResources(w) {
		others = append(others, name+": "+inUse(name))
	}
	page.Add("Resources", others...)
	page.Add("Labels", formatLabels(w.Labels))
	page.Add("Only for uid", formatCount(w.OnlyUID))
	page.Add("Not enforced", w.NotEnforced...)
	var failed []string
	for _, f := range w.FailedLaunches {
		line := fmt.Sprintf("job %s of %s", f.Job, f.User)
		if f.PausedUntil != nil {
			line += ", whose jobs keep off this host until " + formatTime(f.PausedUntil)
		}
		if f.Detail != "" {
			line += ": " + f.Detail
		}
		failed = append(failed, line)
	}
	page.Add("Failed launches", failed...)
	return &page
}

func otherResources(w api.Worker) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(w.Resources)), func(name string) bool {
		return name == model.Slots || name == model.Mem
	})
}

func (a *app) drainCommand() *cobra.Command {
	var request api.DrainRequest
	cmd := &cobra.Command{
		Use:     "drain NAME",
		Short:   "Start no more jobs on a worker; those on it run to their end",
		Example: "  xce worker drain w7 --reason 'new disk'",
		Args:    exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Name = args[0]
			if _, err := call(cmd.Context(), a, api.WorkerDrain, request); err != nil {
				return err
			}
			return report(a, request, "Draining worker %s", request.Name)
		},
	}
	cmd.Flags().Var(into(&request.Reason, anyText), "reason", "`TEXT` that tells others why")
	return a.withJSON(cmd)
}
