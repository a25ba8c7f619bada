package job

import (
	"fmt"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/attach"
	"xce/cli/base"
	"xce/cli/format"
	"xce/fsm/model"
)

// controlResult is what a control command prints for --json.
type controlResult struct {
	Action  model.Action `json:"action"`
	Jobs    int          `json:"jobs"`
	Refused []string     `json:"refused"`
}

func controlCommand(a *base.App, action model.Action, short string) *cobra.Command {
	request := api.ControlRequest{Action: action}
	use, example := string(action), string(action)
	if action == model.ActionSignal {
		use, example = use+" SIGNAL", example+" USR1"
	}
	cmd := &cobra.Command{
		Use:     use + " ID... | --all",
		Short:   short,
		Example: fmt.Sprintf("  xce job %s 17 18_3 '19_[1-5]'\n  xce job %[1]s --all", example),
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if action == model.ActionSignal {
				if err := arg.Exactly("SIGNAL...")(cmd, args); err != nil {
					return err
				}
				if request.Signal, err = parse.Signal(args[0]); err != nil {
					return err
				}
				args = args[1:]
			}
			if request.IDs = args; request.All == (len(args) > 0) {
				return fmt.Errorf("give either job ids or --all; usage: %s", cmd.UseLine())
			}
			return arg.JobIDs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			reply, err := base.Call(cmd.Context(), a, api.JobControl, request)
			if err != nil {
				return err
			}
			return reportControl(a, action, reply)
		},
		DisableFlagsInUseLine: true,
	}
	cmd.Flags().BoolVar(&request.All, "all", false, "all of your unfinished jobs")
	if action == model.ActionRequeue {
		cmd.Flags().BoolVar(&request.Force, "force", false, "though the last attempt may still be running on a lost host")
	}
	return a.WithJSON(cmd)
}

func reportControl(a *base.App, action model.Action, reply api.ControlReply) error {
	result := controlResult{Action: action, Jobs: reply.Jobs}
	for _, refusal := range reply.Refused {
		a.Notef("%s", refusal.Message)
		result.Refused = append(result.Refused, refusal.Message)
	}
	if a.JSON || reply.Jobs > 0 || len(reply.Refused) == 0 {
		if err := base.PrintResult(a, result, "Recorded %s for %s", action, format.Plural(reply.Jobs, "job")); err != nil {
			return err
		}
	}
	if len(reply.Refused) > 0 {
		return attach.ExitStatus(base.ExitFailed)
	}
	return nil
}
