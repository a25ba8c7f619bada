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
		err = s.checkScriptCommands(a, args)
	}
	if err != nil {
		return api.SubmitRequest{}, err
	}
	if len(s.Mounts) > 0 && s.Image == "" {
		return api.SubmitRequest{}, base.Usagef("--mount needs --container")
	}
	for _, warning := range s.noEffectWarnings() {
		a.Cautionf("warning: %s", warning)
	}
	request := s.Submit
	request.Command, err = s.command(args)
	request.Script = text
	maps.DeleteFunc(request.Resources, func(_ string, n int64) bool { return n == 0 })
	return request, err
}

// command returns a command that runs as it would in this process, except where the flags say otherwise.
func (o *options) command(args []string) (api.Command, error) {
	command := o.Submit.Command
	here, err := script.LocalCommand(args, command.Dir)
	if err == nil {
		command.Container, err = o.container()
	}
	if container := command.Container; container != nil {
		for _, entry := range command.Env {
			name, _, _ := strings.Cut(entry, "=")
			container.KeepEnv = append(container.KeepEnv, strings.TrimSuffix(name, ":"))
		}
	}
	command.Args, command.Dir, command.Umask, command.InheritedUlimits = args, here.Dir, here.Umask, ulimit.Values(ulimit.Inherited())
	command.Env, command.OwnTmpDir = append(here.Env, command.Env...), script.SetsTmpDir(command.Env)
	if o.Append {
		command.Append = &o.Append
	}
	return command, err
}

// noEffectWarnings names the options that will not do what they seem to.
func (o *options) noEffectWarnings() (warnings []string) {
	if o.flags.Changed("mem") && o.Submit.Mem == 0 {
		warnings = append(warnings, "--mem 0 names no memory, so the queue's default holds; it does not mean all of a host's, as in Slurm")
	}
	// A minute allows for "now", and for a slow script.
	if o.Submit.Begin != nil && time.Since(*o.Submit.Begin) > time.Minute {
		warnings = append(warnings, "--begin: "+format.Time(o.Submit.Begin)+" has passed, so the job does not wait")
	}
	for _, entry := range o.Submit.Env {
		if name, _, _ := strings.Cut(entry, "="); slices.Contains([]string{"PWD", "OLDPWD", "XCE_CREDENTIAL", "XCE_TOKEN"}, name) {
			warnings = append(warnings, "--env: "+name+" is never passed on to a job")
		}
	}
	return warnings
}

// readScript returns the script, if there is one, and applies its #XCE directives.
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
	s.Submit.Name = cmp.Or(s.Submit.Name, name)
	return text, nil
}

func requireCommand(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return base.Usagef("missing COMMAND; usage: %s", cmd.UseLine())
	case args[0] == "":
		return base.Usagef("the command's name is empty")
	}
	return nil
}
