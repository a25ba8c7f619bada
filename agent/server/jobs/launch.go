package jobs

import (
	"cmp"
	"maps"
	"net"
	"path"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

const defaultUmask = 0o022

// launchOf checks a command's environment, directory and files. Its arguments are left to
// checkArgs, and its groups to the caller.
func launchOf(command *api.Command) (*model.Launch, error) { return launchFor("", command) }

// launchFor is launchOf for a job that may have a front end.
func launchFor(frontend model.Frontend, command *api.Command) (*model.Launch, error) {
	env, err := environmentOf(command.Env, frontend)
	ulimits, ulimitErr := ulimitsOf(command)
	mpi, mpiErr := mpiOf(command.MPI)
	binding, bindingErr := bindingOf(command.Binding)
	container, containerErr := containerOf(command.Container)
	err = cmp.Or(err, ulimitErr, mpiErr, bindingErr, containerErr,
		checkScript(command.Script), validate.Text("the directory", command.Dir, validate.MaxPath),
		checkFileName("the output file's name", command.Output, frontend), checkFileName("the error file's name", command.Error, frontend),
		checkFileName("the input file's name", command.Input, frontend))
	umask := *cmp.Or(command.Umask, new(uint32(defaultUmask)))
	switch {
	case err != nil:
		return nil, err
	case !path.IsAbs(command.Dir):
		return nil, validate.Errorf("the directory must be an absolute path, not %.80q", command.Dir)
	case umask > 0o777:
		return nil, validate.Errorf("the umask must be from 0 to 0777, not %#o", umask)
	case command.Terminal != nil && !command.Attach:
		return nil, validate.Errorf("a terminal needs a client at its other end; set attach, or use xce job run --pty")
	case command.EachInput && !command.Attach, command.Input != "" && (command.EachInput || command.Terminal != nil):
		return nil, validate.Errorf("input comes either from a file or, with attach, from a client; choose one")
	case command.OwnTmpDir && !slices.ContainsFunc(command.Env, model.SetsTmpDir):
		return nil, validate.Errorf("own_tmpdir keeps the TMPDIR in env, and there is none")
	}
	return &model.Launch{
		Args: command.Args, Script: model.TextOf(command.Script), Env: model.TextOf(env), Dir: model.TextOf(command.Dir),
		Output: model.TextOf(command.Output), Error: model.TextOf(command.Error),
		Append: command.Append, Umask: umask, TaskGPUs: command.TaskGPUs, Attach: command.Attach, Terminal: command.Terminal,
		Ulimits: ulimits, OwnTmpDir: command.OwnTmpDir || hasEntry(command.Env, "TMPDIR:="),
		MPI: mpi, Binding: binding, Container: container, Input: model.TextOf(command.Input), EachInput: command.EachInput,
	}, nil
}

func hasEntry(env []string, prefix string) bool {
	return slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

func checkArgs(args []string, launch *model.Launch) error {
	if launch.Script == (model.Text{}) && (len(args) == 0 || args[0] == "") {
		return validate.Errorf("there is nothing to run; give a command or a script")
	}
	size := len(launch.Env.String())
	for i, arg := range args {
		if strings.ContainsRune(arg, 0) {
			return validate.Errorf("word %d of the command holds a NUL byte, which no program can be given", i+1)
		}
		size += len(arg) + 1
	}
	if size > api.MaxArgsWithEnv {
		return validate.Errorf("the command and its environment have %d bytes, which is above the limit of %d MB; pass long lists in a file",
			size, api.MaxArgsWithEnv>>20)
	}
	return nil
}

func checkScript(script string) error {
	switch {
	case len(script) > api.MaxScript:
		return validate.Errorf("the script is above the limit of %d MB; keep its data in another file", api.MaxScript>>20)
	case strings.HasPrefix(script, "\xef\xbb\xbf"), strings.HasPrefix(script, "\xff\xfe"), strings.HasPrefix(script, "\xfe\xff"):
		return validate.Errorf("the script begins with a byte-order mark; save it as UTF-8 without one")
	case strings.Contains(script, "\r\n"):
		return validate.Errorf("the script has Windows line ends (CRLF); convert it, for example with dos2unix")
	}
	return nil
}

func checkFileName(what, pattern string, frontend model.Frontend) error {
	older := pattern
	if frontend != "" {
		older = model.PatternForFormat1(pattern, "", false, 0)
	}
	return cmp.Or(validate.Text(what, pattern, validate.MaxPath), validate.AsInvalid(model.CheckPattern(older)))
}

// environmentOf sorts the variables, so that equal environments are stored
// once. Secrets stay out of the log, and the worker sets the directory's.
func environmentOf(entries []string, frontend model.Frontend) (string, error) {
	ByName := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, _, found := strings.Cut(entry, "=")
		switch {
		case !found || name == "":
			return "", validate.Errorf("%.40q in the environment is not NAME=VALUE", entry)
		case strings.ContainsRune(entry, 0):
			return "", validate.Errorf("the variable %.40q cannot hold a NUL byte", name)
		case name != "XCE_CREDENTIAL" && name != "XCE_TOKEN" && name != "PWD" && name != "OLDPWD":
			ByName[name] = entry
		}
	}
	var derived []string
	sorted := slices.Sorted(maps.Values(ByName))
	for _, entry := range sorted {
		if _, _, is := model.CutDerived(entry); is {
			derived = append(derived, entry)
		}
	}
	if frontend != "" && len(derived) > model.MaxOwnDerived {
		return "", validate.Errorf("a job of %s may have %d variables of the form NAME:=TEXT", frontend, model.MaxOwnDerived)
	}
	if derived != nil {
		if _, err := new(model.Facts).Derive(derived); err != nil {
			return "", validate.AsInvalid(err)
		}
	}
	return strings.Join(sorted, "\x00"), nil
}

// supplyDefaults gives a command that names no directory, or no environment,
// what the caller would have after logging in.
func supplyDefaults(c *rpc.Call, command *api.Command) error {
	if command.Dir != "" && len(command.Env) > 0 {
		return nil
	}
	entry, err := c.Server.Auth.Users.Lookup(c.Name, false)
	if err != nil {
		return err
	}
	home := ""
	if entry != nil && path.IsAbs(entry.HomeDir) {
		home = entry.HomeDir
	}
	if len(command.Env) == 0 {
		command.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "USER=" + c.Name, "LOGNAME=" + c.Name}
		if home != "" {
			command.Env = append(command.Env, "HOME="+home)
		}
	}
	if command.Dir == "" {
		if command.Dir = home; home == "" {
			return validate.Errorf("%s has no home directory on the leading controller; say where the job runs, with \"dir\"", c.Name)
		}
	}
	return nil
}

// withLaunchAddress tells srun's tasks the address of the host that srun runs on, which scripts take for a meeting point.
func withLaunchAddress(c *rpc.Call, launch *model.Launch) *model.Launch {
	node := c.Leadership.View().Node(c.Via)
	if node == nil || c.Token != "" { // a token's bearer may be anywhere
		return launch
	}
	address, _, _ := net.SplitHostPort(node.Addr)
	return launch.With([]string{"SLURM_LAUNCH_NODE_IPADDR=" + address, "SLURM_SRUN_COMM_HOST=" + address})
}
