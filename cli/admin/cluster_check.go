package admin

import (
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/arg"
	"xce/cli/attach"
	"xce/cli/base"
	"xce/cli/render"
)

// checkTimeout is the time allowed for a check, once the cluster has answered.
const checkTimeout = 5 * time.Minute

func checkCommand(a *base.App) *cobra.Command {
	return a.WithTable(&cobra.Command{
		Use:   "check",
		Short: "Look for faults, and say what to do about each",
		Long: `Look for faults, and say what to do about each. It exits 1 if there are any. Only an admin may.

It recounts usage, compares the controllers' state, and each worker's tasks with its
assignments, and tests clocks, disks, snapshots, certificates, versions and the number of
voters. It finds stuck jobs, lost GPUs, and hosts that a fault or a hook has drained.`,
		Args: arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Call something quick first, so that an outage is reported within --timeout, however long the check takes.
			if _, err := base.Call(cmd.Context(), a, api.ClusterStatus, api.None{}); err != nil {
				return err
			}
			a.ExtendTimeout(checkTimeout)
			checkup, err := base.Call(cmd.Context(), a, api.ClusterCheck, api.None{})
			if err == nil {
				err = printCheckResult(a, checkup)
			}
			if err == nil && len(checkup.Findings) > 0 {
				return attach.ExitStatus(base.ExitFailed)
			}
			return err
		},
	})
}

func printCheckResult(a *base.App, checkup api.Checkup) error {
	switch {
	case a.JSON:
		return render.JSON(a.Stdout, checkup)
	case len(checkup.Findings) > 0:
		return base.PrintTable(a, checkup.Findings, []string{"CHECK", "NODE", "PROBLEM", "WHAT TO DO"}, func(f api.Finding) []string {
			return []string{f.Check, f.Node, f.Problem, f.Advice}
		})
	case a.NoHeader:
		return nil
	}
	return a.Printf("No faults found; nodes checked: %d", checkup.Nodes)
}
