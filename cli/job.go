package cli

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/fsm/model"
)

func (a *app) jobCommand() *cobra.Command {
	return group("job", "Submit, watch and control jobs",
		a.submitCommand(), a.runCommand(), a.execCommand(), a.rshCommand(),
		a.listCommand(), a.topCommand(), a.logsCommand(), a.waitCommand(),
		askAboutJob(a, "show", "Describe a job, an array or one element", "  xce job show 17\n  xce job show 17_3 --json", api.JobShow, jobPage),
		askAboutJob(a, "why", "Explain why a job waits", "  xce job why 18", api.JobWhy, whyPage),
		a.controlCommand(model.ActionKill, "End jobs: SIGTERM, then SIGKILL after kill_grace"),
		a.controlCommand(model.ActionStop, "Suspend jobs; they keep what they hold"),
		a.controlCommand(model.ActionResume, "Let stopped jobs go on"),
		a.controlCommand(model.ActionHold, "Keep waiting jobs from starting"),
		a.controlCommand(model.ActionRelease, "Let held jobs start"),
		a.controlCommand(model.ActionRequeue, "Put jobs back in the queue, to run again"),
		a.controlCommand(model.ActionSignal, "Send a signal to every task of some jobs"),
		a.modifyCommand(),
	)
}
