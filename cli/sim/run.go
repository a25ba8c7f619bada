package sim

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
	"xce/fsm/model"
	"xce/fsm/model/policyfile"
	"xce/sched/replay/whatif"
	simreport "xce/sched/replay/whatif/report"
	"xce/sched/replay/whatif/trace"
)

type runOptions struct {
	policy, report string
	configs        []string
	hosts, slots   int32
}

func runCommand(a *base.App) *cobra.Command {
	var o runOptions
	cmd := a.WithJSON(&cobra.Command{
		Use:   "run TRACE",
		Short: "Simulate a policy on a trace: SWF, or the output of sacct -P",
		Example: `  xce sim run site.swf.gz --policy easy
  xce sim run sacct.txt --hosts 40 --slots 64 --config policy.yaml --report site.html`,
		Args: arg.Exactly("TRACE"),
		RunE: func(_ *cobra.Command, args []string) error { return runTrace(a, args[0], o) },
	})
	flags := cmd.Flags()
	flags.Var(arg.Into(&o.policy, parse.OneOf(model.PolicyDefault, model.PolicyEASY, model.PolicyFCFS)), "policy", "the scheduler's policy, by `NAME`: default, easy or fcfs")
	flags.Var(arg.Append(&o.configs, parse.Text), "config", "a policy `FILE`, as for config apply")
	flags.Var(arg.Into(&o.hosts, parse.AtLeast[int32](1)), "hosts", "simulate `N` hosts (default 1)")
	flags.Var(arg.Into(&o.slots, parse.AtLeast[int32](1)), "slots", "give each host `N` slots (default: the trace's machine, shared out)")
	flags.Var(arg.Into(&o.report, parse.Text), "report", reportUsage)
	return cmd
}

func runTrace(a *base.App, name string, o runOptions) error {
	if o.hosts > whatif.MaxHosts {
		return base.Usagef("--hosts: the limit is %d", whatif.MaxHosts)
	}
	if err := checkReportPath(o.report, append(o.configs, name)); err != nil {
		return err
	}
	files, err := readPolicyFiles(a, o.configs)
	if err != nil {
		return err
	}
	policy, err := policyfile.Apply(model.DefaultPolicy(), files)
	if err != nil {
		return err
	}
	policy.Scheduler.Policy = cmp.Or(o.policy, policy.Scheduler.Policy)
	t, err := readTrace(a, name)
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // a simulation keeps little, and makes much garbage
	machine := whatif.Machine{Hosts: int64(max(o.hosts, 1)), Slots: t.Slots}
	subtitle := fmt.Sprintf("%s (%s)", format.Plural(t.Slots, "slot"), t.SlotsSource)
	if o.slots > 0 {
		machine.Slots = machine.Hosts * int64(o.slots)
		subtitle = format.Plural(machine.Slots, "slot")
	} else if machine.Hosts > machine.Slots {
		return base.Usagef("%d hosts cannot share the trace's %s; give fewer, or add --slots", machine.Hosts, subtitle)
	}
	subtitle = fmt.Sprintf("%s policy on %s with %s", policy.Scheduler.Policy, format.Plural(machine.Hosts, "host"), subtitle)

	progress, done := showProgress(a, fmt.Sprint(" of ", len(t.Jobs)))
	outcome, err := whatif.RunTrace(t, machine, policy, progress)
	if done(); err != nil {
		return err
	}
	warnOfOutcome(a, outcome)
	if len(outcome.Jobs) == 0 {
		return fmt.Errorf("no job could run with the %s; skipped: %s", subtitle, outcome.Skipped)
	}
	if err := writeReport(o.report, name, subtitle, simreport.Scenario{Name: "Simulated", Outcome: outcome}); err != nil {
		return err
	}
	return showTraceOutcome(a, outcome.Summary(), subtitle)
}

func readTrace(a *base.App, name string) (*trace.Trace, error) {
	source, err := a.Open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	t, err := trace.Read(source)
	if err != nil {
		return nil, base.CannotRead(name, err)
	}
	for _, assumption := range t.Assumptions {
		a.Notef("warning: %s: %s", base.FileLabel(name), assumption)
	}
	for _, lineError := range t.LineErrors {
		a.Notef("warning: %s: skipped %s", base.FileLabel(name), lineError)
	}
	if more := t.Skipped[trace.Malformed] - len(t.LineErrors); more > 0 {
		a.Notef("warning: %s: skipped %s", base.FileLabel(name), format.Plural(more, "more malformed line"))
	}
	return t, nil
}

func readPolicyFiles(a *base.App, names []string) ([]policyfile.File, error) {
	var files []policyfile.File
	for _, name := range names {
		data, err := a.ReadFile(name, policyfile.MaxFileSize)
		if err != nil {
			return nil, err
		}
		files = append(files, policyfile.File{Name: base.FileLabel(name), Data: data})
	}
	return files, nil
}
