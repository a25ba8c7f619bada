package job

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/agent/ulimit"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/script"
)

// submission gathers a job from a command line and the script that it names.
type submission struct {
	*options
	script string
}

func newSubmission(cmd *cobra.Command) *submission {
	s := &submission{options: newOptions()}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(false)
	flags.AddFlagSet(s.flags)
	flags.Var(arg.Into(&s.script, parse.Text), "script", "run a copy of `FILE` (- for standard input), with its #XCE options")
	cmd.DisableFlagsInUseLine = true
	return s
}

func (s *submission) request(a *base.App, args []string) (api.SubmitRequest, error) {
	if err := s.check(); err != nil {
		return api.SubmitRequest{}, base.BadUsage(err)
	}
	text, err := s.readScript(a)
	if err == nil && s.script == "" {
		err = s.checkCommands(a, args)
	}
	if err != nil {
		return api.SubmitRequest{}, err
	}
	if len(s.mounts) > 0 && s.image == "" {
		return api.SubmitRequest{}, base.Usagef("--mount needs --container")
	}
	for _, warning := range s.noEffectWarnings() {
		a.Cautionf("warning: %s", warning)
	}
	command, err := localCommand(args, s.dir, s.ulimits)
	if command.MPI = s.mpi; err == nil {
		command.Container, err = s.container()
	}
	if container := command.Container; container != nil {
		for _, entry := range s.env {
			name, _, _ := strings.Cut(entry, "=")
			container.KeepEnv = append(container.KeepEnv, strings.TrimSuffix(name, ":"))
		}
	}
	command.Env, command.OwnTmpDir = append(command.Env, s.env...), script.SetsTmpDir(s.env)
	command.Script, command.Output, command.Error = text, s.output, s.errors
	if s.append {
		command.Append = &s.append
	}
	maps.DeleteFunc(s.Resources, func(_ string, n int64) bool { return n == 0 })
	return api.SubmitRequest{Options: s.Options, Command: command}, err
}

// noEffectWarnings names the options that will not do what they seem to.
func (o *options) noEffectWarnings() (warnings []string) {
	if o.flags.Changed("mem") && o.Mem == 0 {
		warnings = append(warnings, "--mem 0 names no memory, so the queue's default holds; it does not mean all of a host's, as in Slurm")
	}
	// A minute allows for "now", and for a slow script.
	if o.Begin != nil && time.Since(*o.Begin) > time.Minute {
		warnings = append(warnings, "--begin: "+format.Time(o.Begin)+" has passed, so the job does not wait")
	}
	for _, entry := range o.env {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains([]string{"PWD", "OLDPWD", "XCE_CREDENTIAL", "XCE_TOKEN"}, name) {
			warnings = append(warnings, "--env: "+name+" is never passed on to a job")
		}
	}
	return warnings
}

// localCommand is script.Here with this process's ulimits, and some that were named.
func localCommand(args []string, dir string, named map[string]int64) (api.Command, error) {
	command, err := script.Here(args, dir)
	command.Ulimits, command.InheritedUlimits = named, ulimit.Values(ulimit.Inherited())
	return command, err
}

// readScript returns the script, if there is one, and takes in its options.
func (s *submission) readScript(a *base.App) (string, error) {
	if s.script == "" {
		return "", nil
	}
	data, err := a.ReadFile(s.script, api.MaxScript)
	if err != nil {
		return "", err
	}
	text, label, name := string(data), base.FileLabel(s.script), filepath.Base(s.script)
	if err := s.applyDirectives(a, label, text); err != nil {
		return "", fmt.Errorf("%s: %w", label, err)
	}
	if s.script == "-" {
		name = "stdin"
	}
	s.Name = cmp.Or(s.Name, name)
	return text, nil
}

func checkCommand(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return base.Usagef("missing COMMAND; usage: %s", cmd.UseLine())
	case args[0] == "":
		return base.Usagef("the command's name is empty")
	}
	return nil
}
