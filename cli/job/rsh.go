package job

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/base"
	"xce/cli/script"
)

func rshCommand(a *base.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rsh HOST COMMAND...",
		Short: "Stand in for ssh, among the hosts of the job that this runs in",
		Long: `Have /bin/sh run a command on one of this job's hosts, as part of the job.

It takes its words as ssh and rsh do, for programs that start their own workers.
In a job of several hosts or tasks, mpirun is set up to use it.`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) < 2 {
				return base.Usagef("missing HOST or COMMAND; usage: %s", cmd.UseLine())
			}
			request := api.StepStartRequest{Host: args[0], Name: "rsh"}
			if request.ID, request.Attempt = script.EnclosingJob(); request.ID == "" {
				return base.Usagef("this is not inside a job; use xce job exec --job ID --host NAME")
			}
			// MPI's launchers may call the host that they run on by its own name.
			if own, _ := os.Hostname(); request.Host == own && !strings.Contains(","+os.Getenv("XCE_HOSTS")+",", ","+own+",") {
				request.Host = os.Getenv("XCE_HOST")
			}
			if request.Command, err = localCommand([]string{"/bin/sh", "-c", strings.Join(args[1:], " ")}, "", nil); err != nil {
				return err
			}
			return execStep(cmd.Context(), a, request, false)
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
