package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

const (
	shell       = "/bin/sh"
	defaultPath = "/usr/local/bin:/usr/bin:/bin"
	scriptRoot  = "/tmp"
)

// findProgram looks a command up as a shell would, in the task's own PATH.
func findProgram(args, env []string) (string, error) {
	if len(args) == 0 {
		return "", blame(fs.ErrInvalid, "there is no command")
	}
	name := args[0]
	if strings.Contains(name, "/") {
		if err := runnable(name); err != nil {
			return "", blame(err, "cannot run %q", name)
		}
		return name, nil
	}
	path := defaultPath
	if i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		path = env[i][len("PATH="):]
	}
	var refusal error = &failure{model.Unlaunched, codeNotFound, fmt.Sprintf("cannot run %q: command not found in PATH", name)}
	for dir := range strings.SplitSeq(path, ":") {
		if dir == "" {
			dir = "."
		}
		program := dir + "/" + name
		err := runnable(program)
		if err == nil {
			return program, nil
		}
		if errors.Is(err, errNotExecutable) {
			refusal = blame(err, "cannot run %q", program)
		}
	}
	return "", refusal
}

var errNotExecutable = errors.New("permission denied: it is not an executable file")

// runnable checks a program, and reads its start and that of its interpreter,
// so that a dead file server hangs this call rather than exec.
func runnable(program string) error {
	var stat unix.Stat_t
	if err := unix.Stat(program, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return unix.EACCES
	}
	if unix.Faccessat(unix.AT_FDCWD, program, unix.X_OK, unix.AT_EACCESS) != nil {
		return errNotExecutable
	}
	if head := readHead(program); strings.HasPrefix(head, "#!") {
		readHead(interpreter(head)[0])
	}
	return nil
}

func readHead(program string) string {
	fd, err := unix.Open(program, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var head [256]byte
	n, _ := unix.Pread(fd, head[:], 0)
	return string(head[:max(n, 0)])
}

// interpreter reads a #! line as the kernel does: a program, and at most one
// argument. Starting that program directly works on a noexec file system too.
func interpreter(text string) []string {
	line, _, _ := strings.Cut(text, "\n")
	line, found := strings.CutPrefix(line, "#!")
	line = strings.Trim(line, " \t")
	if !found || line == "" {
		return []string{shell}
	}
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		return []string{line[:end], strings.TrimLeft(line[end:], " \t")}
	}
	return []string{line}
}

// script is a directory that holds one task's script, which only its user can
// read. A descriptor would not do: programs such as Python's multiprocessing
// close theirs and then open the script again by name.
type script string

func writeScript(identity, text string, user User) (script, error) {
	dir, err := os.MkdirTemp(scriptRoot, identity+"-script-")
	s := script(dir)
	if err == nil {
		err = os.WriteFile(s.path(), []byte(text), 0o500)
	}
	if err == nil && os.Geteuid() == 0 {
		err = errors.Join(os.Chown(s.path(), int(user.UID), int(user.GID)), os.Chmod(dir, 0o711))
	}
	if err != nil {
		s.remove()
		if errors.Is(err, syscall.EDQUOT) {
			return "", blame(err, "cannot write the job's script in %s", scriptRoot)
		}
		return "", fmt.Errorf("cannot write the job's script in %s: %w", scriptRoot, cause(err))
	}
	return s, nil
}

func (s script) path() string { return string(s) + "/script" }

func (s script) remove() { _ = os.RemoveAll(string(s)) }

// removeScripts clears up after a supervisor that died.
func removeScripts(identity string) {
	dirs, _ := filepath.Glob(filepath.Join(scriptRoot, identity+"-script-*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
			script(dir).remove()
		}
	}
}
