package job

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/base"
	"xce/cli/script"
	"xce/fsm/model"
)

func rshCommand(a *base.App) *cobra.Command {
	var openMPI bool
	cmd := &cobra.Command{
		Use:   "rsh HOST COMMAND...",
		Short: "Stand in for ssh, among the hosts of the job that this runs in",
		Long: `Have /bin/sh run a command on one of this job's hosts, as part of the job.

Like ssh, it joins its arguments into one shell command. It is for programs that
start their own processes on other hosts.
In a job of several hosts or tasks, mpirun is set up to use it.`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) < 2 {
				return base.Usagef("missing HOST or COMMAND; usage: %s", cmd.UseLine())
			}
			if openMPI && strings.Join(args[1:], " ") == model.ShellProbe {
				_, err := fmt.Fprintln(a.Stdout, model.ShellAnswer)
				return err
			}
			request := api.StepStartRequest{Host: args[0], Name: "rsh"}
			if request.ID, request.Attempt = script.EnclosingJob(); request.ID == "" {
				return base.Usagef("this is not inside a job; use xce job exec --job ID --host NAME")
			}
			// An MPI launcher may give its own host's hostname, which can differ from the worker's name.
			if hostname, _ := os.Hostname(); request.Host == hostname && !strings.Contains(","+os.Getenv("XCE_HOSTS")+",", ","+hostname+",") {
				request.Host = os.Getenv("XCE_HOST")
			}
			if request.Command, err = newOptions().command([]string{"/bin/sh", "-c", strings.Join(args[1:], " ")}); err != nil {
				return err
			}
			return execStep(cmd.Context(), a, request, false)
		},
	}
	cmd.Flags().BoolVar(&openMPI, "open-mpi", false, "answer Open MPI's probe of the remote shell, without running it")
	cmd.Flag("open-mpi").Hidden = true
	cmd.Flags().SetInterspersed(false)
	return cmd
}
