package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/ulimit"
	"xce/cli/compat"
	"xce/cli/script"
)

const standardPath = "/usr/local/bin:/usr/bin:/bin"

// commandWithEnv returns a command with the directory, umask, ulimits and exported environment of a job or a step.
func (c *command) commandWithEnv(ctx context.Context, args []string, isStep bool) (api.Command, error) {
	o := &c.options
	command, err := script.LocalCommand(args, o.Value("chdir"))
	if err != nil {
		return command, err
	}
	env, err := c.exportedEnv(ctx, command.Env)
	if !isStep {
		env = slices.DeleteFunc(env, describesJob)
	}
	// salloc's command is a child of this process, and needs no ulimits. Reading them would leave it with Go's raised limit on open files.
	if c.kind != salloc {
		o.propagateUlimits(&command)
	}
	command.OwnTmpDir = script.SetsTmpDir(splitExport(o.Value("export")))
	if c.kind == srun && inDirButNotPath(command.Dir, args[0]) {
		command.Args = append([]string{"./" + args[0]}, args[1:]...)
	}
	if c.kind == srun && command.Umask != nil {
		env = append(env, fmt.Sprintf("SLURM_UMASK=%04o", *command.Umask))
	}
	command.Env = withXceSrunInPath(env)
	command.Append = read(o, "open-mode", func(mode string) (*bool, error) {
		if mode == "" || !strings.ContainsAny(mode[:1], "aAtT") {
			return nil, errors.New("write append or truncate")
		}
		return new(strings.EqualFold(mode[:1], "a")), nil
	})
	return command, cmp.Or(err, o.err)
}

// propagateUlimits gives a command this process's soft ulimits. Those that --propagate
// asks for are sent as explicit ones, so that a host warns if it cannot grant them, as Slurm does.
func (o *options) propagateUlimits(command *api.Command) {
	own := ulimit.Values(ulimit.Inherited())
	if !o.Has("propagate") {
		command.InheritedUlimits = own
		return
	}
	command.Ulimits = read(o, "propagate", func(list string) (map[string]int64, error) {
		switch strings.ToUpper(list) {
		case "", "ALL":
			return own, nil
		case "NONE":
			return nil, nil
		}
		chosen := map[string]int64{}
		for word := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
			name, err := ulimit.Name(word)
			if err != nil {
				return nil, err
			}
			chosen[name] = own[name]
		}
		return chosen, nil
	})
}

// inDirButNotPath reports whether a program is in dir and not in PATH. Unlike a shell, srun finds it there.
func inDirButNotPath(dir, program string) bool {
	if _, err := exec.LookPath(program); err == nil || strings.Contains(program, "/") {
		return false
	}
	_, err := exec.LookPath(dir + "/" + program)
	return err == nil
}

// exportedEnv applies --export, --export-file and --get-user-env to this process's environment.
func (c *command) exportedEnv(ctx context.Context, ownEnv []string) (env []string, err error) {
	o := &c.options
	list := cmp.Or(o.Value("export"), "ALL")
	items := splitExport(list)
	exportAll := slices.ContainsFunc(items, func(item string) bool { return strings.EqualFold(item, "ALL") })
	if o.Has("export-file") {
		exportAll = exportAll && o.Has("export")
	}
	if c.kind == sbatch && (o.Has("get-user-env") || !exportAll && !strings.EqualFold(list, "NIL") && !o.Has("export-file")) {
		if env, err = loginEnvironment(ctx); err != nil {
			return nil, err
		}
	}
	for _, entry := range ownEnv {
		if exportAll || strings.HasPrefix(entry, "SLURM_") {
			env = append(env, entry)
		}
	}
	env = append(env, read(o, "export-file", readVariables)...)
	for _, item := range items {
		if value, set := os.LookupEnv(item); set {
			item += "=" + value
		}
		env = append(env, item)
	}
	if c.kind == sbatch && o.Has("export") && (!exportAll || len(items) > 1) {
		env = append(env, "SLURM_EXPORT_ENV="+list)
	}
	return script.Exportable(env), nil
}

// readVariables reads a file, or the descriptor with that number, that has NUL between its entries.
func readVariables(name string) ([]string, error) {
	if _, err := strconv.Atoi(name); err == nil {
		name = "/dev/fd/" + name
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := readAll(file)
	return strings.Split(text, "\x00"), err
}

// splitExport cuts at commas that are not in quotes. Quotes around a whole item are
// dropped, and other quotes are part of its value.
func splitExport(list string) (items []string) {
	var quote byte
	start := 0
	for i, c := range []byte(list + ",") {
		switch {
		case i == len(list) || quote == 0 && c == ',':
			item := list[start:i]
			if n := len(item) - 1; n > 0 && item[0] == item[n] && (item[0] == '"' || item[0] == '\'') {
				item = item[1:n]
			}
			items, start = append(items, item), i+1
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
	}
	return items
}

// loginEnvironment is what the user's login shell sets up on this host.
func loginEnvironment(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	const marker = "\x00XCE_LOGIN\x00" // after whatever the profile prints
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	login := exec.CommandContext(ctx, shell, "-c", `/usr/bin/env printf '\000XCE_LOGIN\000'; /usr/bin/env -0`)
	login.Args[0], login.WaitDelay = "-"+filepath.Base(shell), time.Second
	login.Env = []string{"HOME=" + os.Getenv("HOME"), "USER=" + compat.CurrentUser(), "LOGNAME=" + compat.CurrentUser(), "SHELL=" + shell, "PATH=" + standardPath}
	output, _ := login.Output() // the marker shows whether it worked
	_, variables, found := strings.Cut(string(output), marker)
	if !found {
		return nil, fmt.Errorf("cannot get the environment of a login from %s; set SHELL, or use --export=ALL", shell)
	}
	return strings.Split(variables, "\x00"), nil
}

// withXceSrunInPath prepends the folder of xce's srun to a job's PATH, if the PATH would
// otherwise find no srun, or Slurm's own. Scripts and MPI's launchers call it by name.
func withXceSrunInPath(env []string) []string {
	self, err := exec.LookPath(os.Args[0])
	folder, absErr := filepath.Abs(filepath.Dir(self))
	xceSrun, statErr := os.Stat(filepath.Join(folder, "srun"))
	if cmp.Or(err, absErr, statErr) != nil {
		return env
	}
	path := pathIn(env, standardPath)
	for _, dir := range filepath.SplitList(path) {
		if found, err := os.Stat(filepath.Join(dir, "srun")); err == nil && os.SameFile(found, xceSrun) {
			return env
		} else if err == nil {
			break
		}
	}
	return append(env, "PATH="+folder+":"+path)
}

// pathIn returns the last PATH in an environment, or else fallback.
func pathIn(env []string, fallback string) string {
	for _, entry := range slices.Backward(env) {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			return path
		}
	}
	return fallback
}
