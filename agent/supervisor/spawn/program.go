package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"xce/agent/supervisor/binfmt"

	"golang.org/x/sys/unix"
)

// findProgram looks a command up as a shell would, in the task's own PATH.
func (s *spawner) findProgram(args, env []string) (string, error) {
	if len(args) == 0 {
		return "", jobFault(fs.ErrInvalid, "there is no command")
	}
	name := args[0]
	if strings.Contains(name, "/") {
		if err := s.checkRunnable(name); err != nil {
			return "", commandFault(err, "cannot run %q", name)
		}
		return name, nil
	}
	var notRunnable error = &Failure{Detail: fmt.Sprintf("cannot run %q: command not found in PATH", name), Errno: int(unix.ENOENT), Command: true}
	for dir := range strings.SplitSeq(binfmt.SearchPath(env), ":") {
		program := cmp.Or(dir, ".") + "/" + name
		err := s.checkRunnable(program)
		if _, mustRetry := errors.AsType[*retry](err); err == nil || mustRetry { // a later directory's program would be the wrong one
			return program, err
		}
		if errors.Is(err, errNotExecutable) {
			notRunnable = commandFault(err, "cannot run %q", program)
		}
	}
	return "", notRunnable
}

var errNotExecutable = errors.New("permission denied: it is not an executable file")

// maxInterpreters is how deep the kernel follows #! lines, plus one for an ELF loader.
const maxInterpreters = 6

// checkRunnable checks that a program can be run. It reads the start of the program, and of each interpreter or loader that
// exec would open. So a dead file server hangs this call instead of the exec, and this call can be cancelled and
// reports the path.
func (s *spawner) checkRunnable(program string) error {
	if _, err := s.beforeAccess(searching, program); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Stat(program, &stat); err != nil {
		return err
	}
	if !isType(&stat, unix.S_IFREG) {
		return unix.EACCES
	}
	if unix.Access(program, unix.X_OK) != nil {
		return errNotExecutable
	}
	for range maxInterpreters {
		next, err := binfmt.NextProgram(program)
		if errors.Is(err, unix.EWOULDBLOCK) {
			return &retry{On: s.page.access().String() + ", which is under a lease"}
		}
		if program = next; program == "" {
			break
		}
		if _, err := s.beforeAccess(loading, program); err != nil {
			return err
		}
		if !binfmt.IsRegular(program) {
			break // exec will report the error
		}
	}
	return nil
}
