// Package cli is the command line. Each command parses its arguments, calls the
// cluster through package api, and prints.
package cli

import (
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/wire"
	"xce/fsm/model"
)

// Run carries out one command line and returns its exit status.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand(args)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		a.teachCompletion(root)
	}

	// Whatever goes wrong before a command's own code runs is bad usage.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		if parsed = err == nil; parsed && cmd.Name() != "agent" { // which has a log for that
			a.remarkOn(cmd)
		}
		return err
	}
	err := root.Execute()
	if a.client != nil {
		a.client.Close()
	}
	if err != nil && !parsed {
		err = usageError{err}
	}
	return a.finish(err)
}

func (a *app) remarkOn(cmd *cobra.Command) {
	quiet, _ := cmd.Flags().GetBool("quiet")
	// The stderr of job run is the job's own, so --quiet adds nothing to it.
	a.terse, a.silent = quiet || a.json, quiet && cmd.Name() == "run"
	a.remark("", cmd.Flags(), nil)
}

// Commands returns the tree of commands, from which the manual pages are made.
func Commands() *cobra.Command { return new(app).rootCommand(nil) }

func (a *app) rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "xce",
		Short: "A batch scheduler for compute clusters",
		Long: `xce is a batch scheduler for compute clusters.

A command finds the cluster by --addr, else XCE_ADDR, else the local agent's socket.
It exits 0 when done, 1 if refused or failed, 2 for bad usage, and 3 if the cluster
does not answer.`,
		Example: `  xce agent &
  xce job run hostname
  xce job submit --slots 4 --time 2h make -j4`,
		Version:       wire.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return explainFlag(cmd.Flags(), err) })
	job := a.jobCommand()
	a.addClientFlags(job)
	root.AddCommand(job)
	// Scripts run job commands by the thousand, and each would pay for building the rest.
	if len(args) == 0 || args[0] != job.Name() {
		a.addOtherCommands(root)
	}
	root.SetHelpCommand(helpCommand())
	root.InitDefaultCompletionCmd()
	refuseUnknownCommands(root)
	return root
}

func (a *app) addOtherCommands(root *cobra.Command) {
	for _, cmd := range []*cobra.Command{
		a.clusterCommand(), a.workerCommand(), a.tokenCommand(), a.joinCommand(), a.configCommand(), a.queueCommand(),
		a.limitCommand(), a.usageCommand(), a.uiCommand(), a.eventsCommand(), a.auditCommand(),
	} {
		a.addClientFlags(cmd)
		root.AddCommand(cmd)
	}
	root.AddCommand(a.simCommand(), agentCommand(), supervisorCommand(), a.versionCommand())
	root.AddCommand(a.slurmCommand())
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

// refuseUnknownCommands makes a mistyped command an error at every depth. Left
// to itself, cobra prints help and exits 0 below the first.
func refuseUnknownCommands(parent *cobra.Command) {
	if !parent.HasSubCommands() || parent.Runnable() {
		return
	}
	parent.Flags().SetInterspersed(false) // the mistyped word is the error, not the flags after it
	// Cobra would take the command's name for the value of a switch that it does not know yet.
	for _, name := range []string{"json", "no-header"} {
		parent.Flags().Bool(name, false, "")
		parent.Flags().Lookup(name).Hidden = true
	}
	parent.DisableFlagsInUseLine = true
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0:
			return unknownCommand(cmd, args[0])
		case cmd.HasParent():
			return usagef("%q needs a command: %s", cmd.CommandPath(), strings.Join(commandNames(cmd), ", "))
		}
		return cmd.Help()
	}
	for _, child := range parent.Commands() {
		refuseUnknownCommands(child)
	}
}

func unknownCommand(parent *cobra.Command, typed string) error {
	hint := model.Suggest(typed, commandNames(parent))
	for _, child := range parent.Commands() {
		if nested, _, _ := child.Find([]string{typed}); nested != child {
			hint = fmt.Sprintf(" (did you mean %q?)", nested.CommandPath())
			if child.Name() == "job" {
				break
			}
		}
	}
	return usagef("unknown command %.60q%s; see %q", typed, hint, parent.CommandPath()+" --help")
}

func commandNames(parent *cobra.Command) []string {
	var names []string
	for _, child := range parent.Commands() {
		if child.IsAvailableCommand() {
			names = append(names, child.Name())
		}
	}
	return names
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND]...",
		Short: "Describe a command",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, _ := cmd.Root().Find(args)
			if len(rest) > 0 {
				return unknownCommand(topic, rest[0])
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "version",
		Short: "Print this binary's version",
		Args:  exactly(),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return report(a, map[string]string{"version": wire.Version(), "go": runtime.Version(), "platform": platform},
				"xce %s (%s, %s)", wire.Version(), runtime.Version(), platform)
		},
	})
}
