package cli

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
)

func (a *app) logsCommand() *cobra.Command {
	var request api.LogsRequest
	cmd := &cobra.Command{
		Use:     "logs ID",
		Short:   "Print a job's output, from whichever host wrote it",
		Example: "  xce job logs 17 --follow\n  xce job logs 17_3 --stderr",
		Args:    oneJob,
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := a.connect()
			if err != nil {
				return err
			}
			request.ID = args[0]
			return client.Logs(cmd.Context(), a.stdout, request)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "keep printing until the job ends")
	flags.BoolVar(&request.Stderr, "stderr", false, "print the file that standard error goes to")
	flags.Var(into(&request.Rank, atLeast[uint32](0)), "rank", "print the output of task `N` (default 0)")
	return cmd
}
