package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xce/agent/api"
)

const standardPath = "/usr/local/bin:/usr/bin:/bin"

func userName() string {
	if entry, err := user.Current(); err == nil {
		return entry.Username
	}
	return cmp.Or(os.Getenv("USER"), strconv.Itoa(os.Getuid()))
}

// surroundings returns the directory, umask and exported environment of a job or a step.
func (c *command) surroundings(ctx context.Context, step bool) (api.Command, error) {
	o := &c.options
	dir, err := filepath.Abs(o.layer["chdir"])
	if err != nil {
		return api.Command{}, fmt.Errorf("cannot find the current directory; change to one that exists: %w", err)
	}
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	env, err := c.exported(ctx)
	if !step {
		env = slices.DeleteFunc(env, describesJob)
	}
	keep := read(o, "open-mode", func(mode string) (*bool, error) {
		if mode == "" || !strings.ContainsAny(mode[:1], "aAtT") {
			return nil, errors.New("write append or truncate")
		}
		return new(strings.EqualFold(mode[:1], "a")), nil
	})
	return api.Command{Dir: dir, Umask: new(uint32(mask)), Env: withOwnSrun(env), Append: keep}, cmp.Or(err, o.err)
}

// exported applies --export and its kin to this process's environment.
func (c *command) exported(ctx context.Context) (env []string, err error) {
	o := &c.options
	list, own := cmp.Or(o.layer["export"], "ALL"), variablesOf(os.Environ())
	items := splitExport(list)
	everything := slices.ContainsFunc(items, func(item string) bool { return strings.EqualFold(item, "ALL") })
	if o.has("export-file") {
		everything = everything && o.has("export")
	}
	if c.kind == sbatch && (o.has("get-user-env") || !everything && !strings.EqualFold(list, "NIL") && !o.has("export-file")) {
		if env, err = loginEnvironment(ctx); err != nil {
			return nil, err
		}
	}
	for _, entry := range own {
		if everything || strings.HasPrefix(entry, "SLURM_") {
			env = append(env, entry)
		}
	}
	if name, given := o.layer["export-file"]; given {
		if _, err := strconv.Atoi(name); err == nil {
			name = "/dev/fd/" + name
		}
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("--export-file: %w", err)
		}
		env = append(env, variablesOf(strings.Split(string(data), "\x00"))...)
	}
	for _, item := range items {
		if value, set := os.LookupEnv(item); set {
			item += "=" + value
		}
		env = append(env, variablesOf([]string{item})...)
	}
	if c.kind == sbatch && !everything && o.has("export") {
		env = append(env, "SLURM_EXPORT_ENV="+list)
	}
	return env, nil
}

// splitExport cuts at commas that are not in quotes.
func splitExport(list string) []string {
	var quote rune
	return strings.FieldsFunc(strings.Map(func(r rune) rune {
		switch {
		case r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote == 0 && r == ',':
			return 0
		default:
			return r
		}
		return -1
	}, list), func(r rune) bool { return r == 0 })
}

// variablesOf leaves out what is no variable, and xce's secrets.
func variablesOf(entries []string) []string {
	return slices.DeleteFunc(entries, func(entry string) bool {
		name, _, found := strings.Cut(entry, "=")
		return !found || name == "" || name == "XCE_CREDENTIAL" || name == "XCE_TOKEN" || strings.HasSuffix(name, ":")
	})
}

// loginEnvironment is what the user's login shell sets up on this host.
func loginEnvironment(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	const marker = "\x00XCE_LOGIN\x00" // after whatever the profile prints
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	login := exec.CommandContext(ctx, shell, "-c", `/usr/bin/env printf '\000XCE_LOGIN\000'; /usr/bin/env -0`)
	login.Args[0], login.WaitDelay = "-"+filepath.Base(shell), time.Second
	login.Env = []string{"HOME=" + os.Getenv("HOME"), "USER=" + userName(), "LOGNAME=" + userName(), "SHELL=" + shell, "PATH=" + standardPath}
	output, _ := login.Output() // the marker shows whether it worked
	_, variables, found := strings.Cut(string(output), marker)
	if !found {
		return nil, fmt.Errorf("cannot get the environment of a login from %s; set SHELL, or use --export=ALL", shell)
	}
	return variablesOf(strings.Split(variables, "\x00")), nil
}

// withOwnSrun puts the folder of these commands in a job's PATH, if that would
// find no srun or another's. Scripts and MPI's launchers call it by name.
func withOwnSrun(env []string) []string {
	called, err := exec.LookPath(os.Args[0])
	folder, absErr := filepath.Abs(filepath.Dir(called))
	own, statErr := os.Stat(filepath.Join(folder, "srun"))
	if cmp.Or(err, absErr, statErr) != nil {
		return env
	}
	path := standardPath
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			path = value
		}
	}
	for _, dir := range filepath.SplitList(path) {
		if found, err := os.Stat(filepath.Join(dir, "srun")); err == nil && os.SameFile(found, own) {
			return env
		} else if err == nil {
			break
		}
	}
	return append(env, "PATH="+folder+":"+path)
}
