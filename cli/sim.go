package cli

import "github.com/spf13/cobra"

func (a *app) simCommand() *cobra.Command {
	return group("sim", "Record a cluster, replay it, and try a policy", a.simRecordCommand(), a.simReplayCommand(), a.simRunCommand())
}
