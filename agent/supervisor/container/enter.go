package container

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
	"xce/agent/supervisor/binfmt"
	"xce/agent/ulimit"
	"xce/fsm/model"
)

// enterContainer runs inside the container, and execs the job's command. It returns only an error that it could not report to
// the supervisor.
func enterContainer(planArg string, afterEntrypoint bool) error {
	planFD, err := strconv.Atoi(planArg)
	if err != nil {
		return err
	}
	p, err := loadPlan(planFD)
	if err != nil {
		return fmt.Errorf("the descriptors that the container was given have been closed: %w", err)
	}
	containerEnv := os.Environ()
	if afterEntrypoint {
		p.ImageEnv, p.KeepEnv = true, nil // keep the variables that the entry point has set
	} else if isEnrootImage() {
		containerEnv = addEnrootVariables(containerEnv)
	}
	env := appendDir(p.commandEnv(containerEnv), "PATH", commandsDir)
	if drivers, _ := os.ReadDir(driverLibraries); len(drivers) > 0 {
		env = appendDir(env, "LD_LIBRARY_PATH", driverLibraries)
	}
	if ownNamespace, _ := os.Readlink(userNamespace); ownNamespace != p.Namespace {
		env = disableCrossMemoryAttach(env)
	}
	if environ.Index(env, model.SlurmTaskPID) >= 0 {
		env = environ.Set(env, model.SlurmTaskPID, fmt.Sprint(os.Getpid()))
	}
	unix.Umask(int(p.Umask))
	if entrypoint := findEntrypoint(); p.Entrypoint && !afterEntrypoint && entrypoint != nil {
		_ = os.Chdir(cmp.Or(p.WorkDir, p.Dir)) // ignore an error: the entry point may create the directory
		err := unix.Exec(entrypoint[0], slices.Concat(entrypoint, p.Self, []string{execArg, planArg}), env)
		return fmt.Errorf("cannot run the image's entry point: %w", err)
	}

	fds, err := receiveFiles(p.FDSocket, 4)
	if err != nil {
		return fmt.Errorf("the descriptors that the container was given have been closed: %w", err)
	}
	unix.Close(planFD)
	supervisor := reporter(fds[3])
	supervisor.fail(p.execCommand(supervisor, fds[:3], env))
	return nil
}

// findEntrypoint returns the command that runs the image's entry point, or nil if there is none.
func findEntrypoint() []string {
	const runscript = "/.singularity.d/runscript"
	if isEnrootImage() {
		return []string{shell, enrootScript}
	}
	// An image with no entry point has a placeholder runscript.
	if text, err := os.ReadFile(runscript); err == nil && !strings.Contains(string(text), "There is no runscript defined") {
		return []string{runscript}
	}
	return nil
}

const shell, userNamespace = "/bin/sh", selfPrefix + "ns/user"

// execCommand execs the job's command, once the supervisor has called Link.Proceed. It returns only if it fails.
func (p *Plan) execCommand(supervisor reporter, streams []int, env []string) error {
	dir := cmp.Or(p.WorkDir, p.Dir)
	if err := unix.Chdir(dir); err != nil {
		return fmt.Errorf("cannot enter the working directory %q in the container: %w", dir, err)
	}
	env = environ.Set(env, "PWD", dir)
	program, err := findProgram(p.Program, environ.Get(env, "PATH"))
	if err != nil {
		return err
	}
	if p.Args[0] != p.Program { // Args begins with the helper of package openmpi
		if len(p.Self) > 1 { // this binary is dynamically linked, and the helper needs the same loader and libraries
			p.Args, p.Inherited = slices.Concat(p.Self, p.Args[1:]), []int{p.FDSocket}
		}
		program = p.Args[0]
	}
	for _, fd := range p.Inherited {
		unix.CloseOnExec(fd)
	}
	// Start a session, so that signals to the command or from its terminal do not reach the runtime's processes.
	_, _ = unix.Setsid() // fails only if this process already leads a process group
	if err = setStreams(streams...); err == nil && p.Terminal {
		err = unix.IoctlSetInt(0, unix.TIOCSCTTY, 0)
	}
	if err != nil {
		return fmt.Errorf("cannot give the command its standard streams: %w", err)
	}
	limits, warnings := ulimit.Clamp(p.Ulimits)
	fmt.Fprint(os.Stderr, warnings)

	supervisor.send(Report{Ready: true})
	if n, err := unix.Read(int(supervisor), make([]byte, 1)); n != 1 {
		return fmt.Errorf("the supervisor has gone: %w", err)
	}
	err = execWithLimits(program, p.Args, env, limits)
	if errors.Is(err, unix.ENOEXEC) { // as shells do
		err = execWithLimits(shell, slices.Concat([]string{shell, program}, p.Args[1:]), env, limits)
	}
	if errors.Is(err, unix.ENOENT) {
		return commandErrorf("cannot run the interpreter or loader that %q names in the container: %w", program, err)
	}
	return commandErrorf("cannot run %q in the container: %w", program, err)
}

func findProgram(name, path string) (string, error) {
	if strings.Contains(name, "/") {
		if err := unix.Access(name, unix.X_OK); err != nil {
			return "", commandErrorf("cannot run %q in the container: %w", name, err)
		}
		return name, nil
	}
	for _, dir := range filepath.SplitList(path) {
		program := cmp.Or(dir, ".") + "/" + name
		if binfmt.IsRegular(program) && unix.Access(program, unix.X_OK) == nil {
			return program, nil
		}
	}
	return "", commandErrorf("cannot run %q, which is not in the container's PATH: %w", name, unix.ENOENT)
}

// execWithLimits sets the resource limits and calls exec. It sets them at the last moment, since low ones would crash
// Go's runtime, and restores them if exec fails.
func execWithLimits(program string, args, env []string, limits []ulimit.Limit) error {
	var vectors [3][]*byte
	for i, texts := range [...][]string{{program}, args, env} {
		var err error
		if vectors[i], err = syscall.SlicePtrFromStrings(texts); err != nil {
			return err
		}
	}
	before := make([]unix.Rlimit, len(limits))
	for i := range limits {
		_ = unix.Prlimit(0, limits[i].Resource, &limits[i].Value, &before[i]) // cannot fail: the values are within the hard limits
	}
	_, _, errno := unix.RawSyscall(unix.SYS_EXECVE,
		uintptr(unsafe.Pointer(vectors[0][0])), uintptr(unsafe.Pointer(&vectors[1][0])), uintptr(unsafe.Pointer(&vectors[2][0])))
	for i := range limits {
		_ = unix.Prlimit(0, limits[i].Resource, &before[i], nil)
	}
	return errno
}
