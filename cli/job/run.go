package job

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/attach"
	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/script"
	"xce/fsm/model"
)

func runCommand(a *base.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [OPTIONS] [--] COMMAND [ARG...]",
		Short: "Run a job as if it were a local command",
		Long: `Submit a job, pass on its input and output, and exit with its status.

Ctrl-C interrupts the job, and a second one kills it.`,
		Example: `  xce job run --slots 8 make -j8
  xce job run --hosts 4 --each-host hostname
  xce job run --pty --resource gpu=1`,
	}
	s := newSubmission(cmd)
	cmd.Flags().Lookup("quiet").Usage = "print no notes, such as why the job waits"
	cmd.Flags().Lookup("array").Hidden = true
	pty := cmd.Flags().Bool("pty", false, "give it a terminal; with no command, run $SHELL")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.script == "" {
			args = argsOrShell(args, *pty)
			if err := requireCommand(cmd, args); err != nil {
				return err
			}
		}
		request, err := s.request(a, args)
		if err != nil {
			return err
		}
		if request.Array != "" {
			return base.Usagef("an array has no one output to stream; use \"xce job submit --array\", then \"xce job wait\"")
		}
		if s.Append && s.Submit.Output == "" && s.Submit.Error == "" {
			a.Cautionf("warning: --append does nothing, since job run writes only the files that --output and --error name")
		}
		session, err := newSession(a, *pty, s.quiet)
		if err != nil {
			return err
		}
		job, err := session.Run(cmd.Context(), request)
		if err != nil || job.State == model.Done {
			return err
		}
		if job.Reason != string(model.Failed) || job.Detail != "" { // for a plain failure, the exit status is enough
			a.Notef("%s", format.ExitReason(job))
		}
		if job.ExitCode == nil || *job.ExitCode == 0 {
			return attach.ExitStatus(base.ExitFailed)
		}
		return exitStatusOf(*job.ExitCode)
	}
	return cmd
}

func execCommand(a *base.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [--rank N | --host NAME] [--] COMMAND [ARG...]",
		Short: "Start further tasks on a running job's hosts",
		Long: `Start a command on each of a running job's hosts, under the job's limits, and
exit with the first status that is not 0. The job is the one that this command
runs in, unless --job names another.`,
		Example: `  xce job exec hostname
  xce job exec --rank 1 ./server
  xce job exec --job 17 --rank 0 --pty`,
		DisableFlagsInUseLine: true,
	}
	var request api.StepStartRequest
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.Var(arg.Into(&request.ID, parse.Validated(model.ParseTarget)), "job", "the job's `ID` (default $XCE_JOB_ID)")
	flags.Var(arg.IntoOptional(&request.Rank, parse.AtLeast[int32](0)), "rank", "only on the job's host number `N`, from 0")
	flags.Var(arg.Into(&request.Host, parse.Text), "host", "only on the host `NAME`")
	flags.BoolVar(&request.EachTask, "each-task", false, "once for each of the job's tasks")
	o := newOptions()
	for _, name := range []string{"ulimit", "mpi", "container", "mount"} {
		flags.AddFlag(o.flags.Lookup(name))
	}
	flags.BoolVar(&request.NoContainer, "no-container", false, "run on the host itself, though the job has a container")
	pty := flags.Bool("pty", false, "give it a terminal; with no command, run $SHELL")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		args = argsOrShell(args, *pty)
		if err := requireCommand(cmd, args); err != nil {
			return err
		}
		if request.Rank != nil && request.Host != "" {
			return base.Usagef("give --rank or --host, not both")
		}
		if request.NoContainer && (o.Image != "" || len(o.Mounts) > 0) {
			return base.Usagef("--no-container cannot go with --container or --mount")
		}
		if request.ID == "" {
			if request.ID, request.Attempt = script.EnclosingJob(); request.ID == "" {
				return base.Usagef("this is not inside a job; name one with --job ID")
			}
		}
		if request.Command, err = o.command(args); err != nil {
			return err
		}
		return execStep(cmd.Context(), a, request, *pty)
	}
	return cmd
}

func execStep(ctx context.Context, a *base.App, request api.StepStartRequest, pty bool) error {
	session, err := newSession(a, pty, false)
	if err != nil {
		return err
	}
	step, err := session.Exec(ctx, request)
	if err != nil {
		return err
	}
	if step.Detail != "" {
		a.Notef("%s", step.Detail)
	}
	return exitStatusOf(step.ExitCode)
}

func argsOrShell(args []string, pty bool) []string {
	if pty && len(args) == 0 {
		return []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	return args
}

func newSession(a *base.App, pty, quiet bool) (*attach.Session, error) {
	client, err := a.Connect()
	return &attach.Session{
		Client: client, Stdin: a.Stdin, Stdout: a.Stdout, Stderr: a.Stderr,
		Note: a.Notef, Quiet: quiet, Terminal: pty,
	}, err
}

// exitStatusOf turns a task's exit code into this process's exit status. A code outside 0 to 255 becomes a plain failure.
func exitStatusOf(code int32) error {
	if code < 0 || code > 255 {
		return attach.ExitStatus(base.ExitFailed)
	}
	return attach.ExitStatus(code)
}
