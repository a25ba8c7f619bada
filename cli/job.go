package cli

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
)

func (a *app) jobCommand() *cobra.Command {
	return group("job", "Submit, watch and control jobs",
		a.submitCommand(), a.runCommand(), a.execCommand(), a.rshCommand(),
		a.listCommand(), a.showCommand(), a.whyCommand(), a.logsCommand(), a.waitCommand(),
		a.controlCommand(api.Kill, "End jobs: SIGTERM, then SIGKILL after kill_grace"),
		a.controlCommand(api.Stop, "Suspend jobs; they keep what they hold"),
		a.controlCommand(api.Resume, "Let stopped jobs go on"),
		a.controlCommand(api.Hold, "Keep waiting jobs from starting"),
		a.controlCommand(api.Release, "Let held jobs start"),
		a.controlCommand(api.Requeue, "Put jobs back in the queue, to run again"),
		a.controlCommand(api.Signal, "Send a signal to every task of some jobs"),
		a.modifyCommand(),
	)
}
