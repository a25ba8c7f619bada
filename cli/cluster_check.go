package cli

import (
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
)

// checkLimit is the time allowed for a check, once the cluster has answered.
const checkLimit = 5 * time.Minute

func (a *app) checkCommand() *cobra.Command {
	return a.withTable(&cobra.Command{
		Use:   "check",
		Short: "Look for faults, and say what to do about each",
		Long: `Look for faults, and say what to do about each. It exits 1 if there are any. Only an admin may.

It recounts usage, compares the controllers' state, and each worker's tasks with its
assignments, and tests clocks, disks, snapshots, certificates, versions and the number of
voters. It finds stuck jobs, lost GPUs, and hosts that a fault or a hook has drained.`,
		Args: exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// An outage is known within --timeout, however long a check may take.
			if _, err := call(cmd.Context(), a, api.ClusterStatus, api.None{}); err != nil {
				return err
			}
			a.client.Timeout += checkLimit
			checkup, err := call(cmd.Context(), a, api.ClusterCheck, api.None{})
			if err == nil {
				err = a.printCheckup(checkup)
			}
			if err == nil && len(checkup.Findings) > 0 {
				return exitStatus(exitFailed)
			}
			return err
		},
	})
}

func (a *app) printCheckup(checkup api.Checkup) error {
	switch {
	case a.json:
		return render.JSON(a.stdout, checkup)
	case len(checkup.Findings) > 0:
		return tabulate(a, checkup.Findings, []string{"CHECK", "NODE", "PROBLEM", "WHAT TO DO"}, func(f api.Finding) []string {
			return []string{f.Check, f.Node, f.Problem, f.Advice}
		})
	case a.noHeader:
		return nil
	}
	return a.printf("No faults found; nodes checked: %d", checkup.Nodes)
}
