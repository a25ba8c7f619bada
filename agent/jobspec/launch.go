package jobspec

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

const defaultUmask = 0o022

// combineLaunch checks the parts of a command that depend on each other, and completes the launch.
func (f *Form) combineLaunch() (err error) {
	command, launch := &f.Submit.Command, &f.launch
	switch {
	case !path.IsAbs(command.Dir):
		return validate.Errorf("the directory must be an absolute path, not %.80q", command.Dir)
	case command.Terminal != nil && !command.Attach:
		return validate.Errorf("a terminal needs a client at its other end; set attach, or use xce job run --pty")
	case command.EachInput && !command.Attach, command.Input != "" && (command.EachInput || command.Terminal != nil):
		return validate.Errorf("input comes either from a file or, with attach, from a client; choose one")
	case command.OwnTmpDir && !slices.ContainsFunc(command.Env, model.SetsTmpDir):
		return validate.Errorf("own_tmpdir keeps the TMPDIR in env, and there is none")
	}
	launch.UserSetTmpDir = launch.UserSetTmpDir || slices.ContainsFunc(command.Env, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR:=") })
	if f.Submit.EachTask && launch.Binding == nil { // each task gets threads of its own
		launch.Binding = &model.Binding{CPU: "auto"}
	}
	launch.Ulimits, err = ulimitsOf(command)
	return err
}

func dirOf(dir string) (model.Text, error) {
	return model.TextOf(dir), validate.Text("the directory", dir, validate.MaxPath)
}

func windowOf(size *api.Window) (*model.Window, error) { return (*model.Window)(size), nil }

func windowToAPI(size *model.Window) *api.Window { return (*api.Window)(size) }

func umaskOf(given *uint32) (uint32, error) {
	switch {
	case given == nil:
		return defaultUmask, nil
	case *given > 0o777:
		return 0, validate.Errorf("the umask must be from 0 to 0777, not %#o", *given)
	}
	return *given, nil
}

func scriptOf(script string) (stored model.Text, err error) {
	switch {
	case len(script) > api.MaxScript:
		return stored, validate.Errorf("the script is above the limit of %d MB; keep its data in another file", api.MaxScript>>20)
	case strings.HasPrefix(script, "\xef\xbb\xbf"), strings.HasPrefix(script, "\xff\xfe"), strings.HasPrefix(script, "\xfe\xff"):
		return stored, validate.Errorf("the script begins with a byte-order mark; save it as UTF-8 without one")
	case strings.Contains(script, "\r\n"):
		return stored, validate.Errorf("the script has Windows line ends (CRLF); convert it, for example with dos2unix")
	}
	return model.TextOf(script), nil
}

// filePatternCheck returns a row's check for a file name pattern, such as out-%j.
func (f *Form) filePatternCheck(what string) func(string) (model.Text, error) {
	return func(pattern string) (model.Text, error) {
		basicPattern := pattern // with %x and %i expanded, since only jobs from Slurm's commands may use those
		if f.spec.Frontend != "" {
			basicPattern = model.PatternForFormat1(pattern, "", false, 0)
		}
		return model.TextOf(pattern), cmp.Or(validate.Text(what, pattern, validate.MaxPath), validate.AsInvalid(model.CheckPattern(basicPattern)))
	}
}

// environmentOf sorts the variables, so that equal environments are stored
// once. It drops xce's secrets, which must stay out of the Raft log, and PWD and OLDPWD, since the worker sets PWD.
func (f *Form) environmentOf(entries []string) (env model.Text, err error) {
	byName := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, _, found := strings.Cut(entry, "=")
		switch {
		case !found || name == "":
			return env, validate.Errorf("%.40q in the environment is not NAME=VALUE", entry)
		case strings.ContainsRune(entry, 0):
			return env, validate.Errorf("the variable %.40q cannot hold a NUL byte", name)
		case name != "XCE_CREDENTIAL" && name != "XCE_TOKEN" && name != "PWD" && name != "OLDPWD":
			byName[name] = entry
		}
	}
	var derived []string
	sorted := slices.Sorted(maps.Values(byName))
	for _, entry := range sorted {
		if _, _, is := model.CutDerived(entry); is {
			derived = append(derived, entry)
		}
	}
	if frontend := f.spec.Frontend; frontend != "" && len(derived) > model.MaxOwnDerived {
		return env, validate.Errorf("a job of %s may have %d variables of the form NAME:=TEXT", frontend, model.MaxOwnDerived)
	}
	if derived != nil {
		if _, err := new(model.TemplateValues).Derive(derived); err != nil {
			return env, validate.AsInvalid(err)
		}
	}
	return model.TextOf(strings.Join(sorted, "\x00")), nil
}
