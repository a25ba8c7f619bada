package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"xce/fsm/model"
	"xce/fsm/model/policyfile"
	"xce/sched/replay/whatif"
	simreport "xce/sched/replay/whatif/report"
	"xce/sched/replay/whatif/trace"
)

type simRunOptions struct {
	policy, report string
	configs        []string
	hosts, slots   int32
}

func (a *app) simRunCommand() *cobra.Command {
	var o simRunOptions
	cmd := a.withJSON(&cobra.Command{
		Use:   "run TRACE",
		Short: "Simulate a policy on a trace: SWF, or the output of sacct -P",
		Example: `  xce sim run site.swf.gz --policy easy
  xce sim run sacct.txt --hosts 40 --slots 64 --config policy.yaml --report site.html`,
		Args: exactly("TRACE"),
		RunE: func(_ *cobra.Command, args []string) error { return a.simRun(args[0], o) },
	})
	flags := cmd.Flags()
	flags.Var(into(&o.policy, oneOf(model.PolicyDefault, model.PolicyEASY, model.PolicyFCFS)), "policy", "the scheduler's policy, by `NAME`: default, easy or fcfs")
	flags.Var(gather(&o.configs, parseText), "config", "a policy `FILE`, as for config apply")
	flags.Var(into(&o.hosts, atLeast[int32](1)), "hosts", "simulate `N` hosts (default 1)")
	flags.Var(into(&o.slots, atLeast[int32](1)), "slots", "give each host `N` slots (default: the trace's machine, shared out)")
	flags.Var(into(&o.report, parseText), "report", reportUsage)
	return cmd
}

func (a *app) simRun(name string, o simRunOptions) error {
	if o.hosts > whatif.MaxHosts {
		return usagef("--hosts: the limit is %d", whatif.MaxHosts)
	}
	if err := checkReport(o.report, append(o.configs, name)); err != nil {
		return err
	}
	files, err := a.readPolicyFiles(o.configs)
	if err != nil {
		return err
	}
	policy, err := policyfile.Apply(model.DefaultPolicy(), files)
	if err != nil {
		return err
	}
	policy.Scheduler.Policy = cmp.Or(o.policy, policy.Scheduler.Policy)
	t, err := a.readTrace(name)
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // a simulation keeps little, and makes much garbage
	machine := whatif.Machine{Hosts: int64(max(o.hosts, 1)), Slots: t.Slots}
	about := fmt.Sprintf("%s (%s)", plural(t.Slots, "slot"), t.Sized)
	if o.slots > 0 {
		machine.Slots = machine.Hosts * int64(o.slots)
		about = plural(machine.Slots, "slot")
	} else if machine.Hosts > machine.Slots {
		return usagef("%d hosts cannot share the trace's %s; give fewer, or add --slots", machine.Hosts, about)
	}
	about = fmt.Sprintf("%s policy on %s with %s", policy.Scheduler.Policy, plural(machine.Hosts, "host"), about)

	progress, done := a.simProgress(fmt.Sprint(" of ", len(t.Jobs)))
	outcome, err := whatif.RunTrace(t, machine, policy, progress)
	if done(); err != nil {
		return err
	}
	a.warnOfOutcome(outcome)
	if len(outcome.Jobs) == 0 {
		return fmt.Errorf("no job could run with the %s; skipped: %s", about, outcome.Skipped)
	}
	if err := writeReport(o.report, name, about, simreport.Side{Name: "Simulated", Outcome: outcome}); err != nil {
		return err
	}
	return a.showTraceOutcome(outcome.Summary(), about)
}

func (a *app) readTrace(name string) (*trace.Trace, error) {
	source, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	t, err := trace.Read(source)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	for _, doubt := range t.Doubts {
		a.notef("warning: %s: %s", fileLabel(name), doubt)
	}
	for _, fault := range t.Faults {
		a.notef("warning: %s: skipped %s", fileLabel(name), fault)
	}
	if more := t.Skipped[trace.Malformed] - len(t.Faults); more > 0 {
		a.notef("warning: %s: skipped %s", fileLabel(name), plural(more, "more malformed line"))
	}
	return t, nil
}

func (a *app) readPolicyFiles(names []string) ([]policyfile.File, error) {
	var files []policyfile.File
	for _, name := range names {
		data, err := a.readFile(name, policyfile.MaxFileSize)
		if err != nil {
			return nil, err
		}
		files = append(files, policyfile.File{Name: fileLabel(name), Data: data})
	}
	return files, nil
}
