package spawn

import (
	"cmp"
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
	"xce/fsm/model"
)

// Launch describes a task's first process.
type Launch struct {
	Args  []string // none for a process that only exits
	Env   []string
	Dir   string
	Umask uint32
	// TmpDir, unless empty, replaces a TMPDIR in Env that is not a folder which the user can write to.
	TmpDir string `cbor:",omitempty"`

	Stdio
	Ulimits []model.Ulimit `cbor:",omitempty"`
	Container
	Rank *Rank `cbor:",omitempty"`
}

// Container is where a process is born.
type Container struct {
	Unified string   `cbor:",omitempty"` // its v2 cgroup
	Legacy  []string `cbor:",omitempty"` // its v1 cgroups
	Reused  bool     `cbor:",omitempty"` // others have had those before it, so they are worth keeping open; their paths never name other groups
	Placement
	Mark uint64 `cbor:",omitempty"` // its soft limit on file locks, by which it is known without cgroups
}

func (s *spawner) launch() error {
	l := s.Launch
	unix.Umask(int(l.Umask))
	defer func() { _ = unix.Chdir("/") }() // so that the job's file system can be unmounted

	var program string
	var stdio, files [3]int
	limits, warnings := CutLimits(l.Ulimits)
	err := s.asUser(func() (err error) {
		if err = s.enterDir(); err == nil {
			err = s.chooseTmpDir()
		}
		if err == nil && (s.User != nil || len(l.Args) > 0) {
			program, err = s.findProgram(l.Args, l.Env)
		}
		if err == nil && l.Rank != nil {
			program, err = s.addHelper(program)
		}
		if err == nil {
			stdio, files, err = s.openStdio()
		}
		return err
	})
	if err != nil {
		return err
	}

	var setup childSetup
	cgroup, err := s.contain(&setup)
	if err != nil {
		return err
	}
	setup.place(&l.Placement)
	setup.add("start a session", unix.SYS_SETSID)
	setup.giveFiles(stdio[:]...)
	if l.PMI != 0 {
		setup.giveFile(l.PMI, PMIFD)
	}
	if l.Terminal {
		setup.add("take its terminal", unix.SYS_IOCTL, 0, unix.TIOCSCTTY, 0)
	}
	if s.changesUser() {
		setup.becomeUser(s.User)
	}
	if warnings += l.Note; warnings != "" {
		setup.add(warnName, unix.SYS_WRITE, 2, address(&setup, &[]byte(warnings)[0]), uintptr(len(warnings)))
	}
	setup.setLimits(limits)
	setup.dieWith(s.parent)
	setup.resetSignals()
	if err := setup.run(program, l.Args, l.Env); err != nil {
		return commandFault(err, "cannot run %q", program)
	}
	if err = s.start(&setup, cgroup, program); err == nil {
		l.passCopies(files)
	}
	return err
}

func (s *spawner) enterDir() (err error) {
	dir, fd := cmp.Or(s.Launch.Dir, "/"), -1
	if s.dir, err = s.reach(entering, dir); err == nil {
		fd, _, err = openPath(dir, unix.O_PATH|unix.O_DIRECTORY)
	}
	if err == nil {
		err = unix.Fchdir(fd)
		unix.Close(fd)
	}
	if err != nil {
		return jobFault(err, "cannot enter the working directory %q", dir)
	}
	return nil
}

func (s *spawner) chooseTmpDir() error {
	l := s.Launch
	if l.TmpDir == "" {
		return nil
	}
	i := environ.Index(l.Env, "TMPDIR")
	if i < 0 {
		l.Env = append(l.Env, "TMPDIR="+l.TmpDir)
		return nil
	}
	inherited := l.Env[i][len("TMPDIR="):]
	if _, err := s.reach(checkingTmp, inherited); err != nil {
		return err
	}
	if inherited == "" || unix.Access(inherited+"/.", unix.W_OK|unix.X_OK) != nil {
		l.Env[i] = "TMPDIR=" + l.TmpDir
	}
	return nil
}

const maxKeptCgroups = 512

// contain has the child enter its v1 cgroups, and returns a descriptor of its v2 group or -1.
func (s *spawner) contain(setup *childSetup) (unified int, err error) {
	open := func(path string, flags int) (int, error) {
		fd, kept := s.cgroups[path]
		if kept {
			return fd, nil
		}
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0)
		if err != nil {
			return -1, fmt.Errorf("cannot open %s: %w", path, err)
		}
		if s.Launch.Reused && len(s.cgroups) < maxKeptCgroups {
			s.cgroups[path] = fd
		} else {
			s.files = append(s.files, fd)
		}
		return fd, nil
	}
	l := s.Launch
	for _, group := range l.Legacy {
		fd, err := open(group+"/tasks", unix.O_WRONLY)
		if err != nil {
			return -1, err
		}
		setup.add("enter the cgroup "+group, unix.SYS_WRITE, uintptr(fd), address(setup, new(byte('0'))), 1) // 0 is the writer
	}
	if l.Mark != 0 {
		var locks unix.Rlimit
		if _ = unix.Getrlimit(unix.RLIMIT_LOCKS, &locks); l.Mark <= locks.Max { // or it is known by its session alone
			setup.setLimits([]Limit{{unix.RLIMIT_LOCKS, unix.Rlimit{Cur: l.Mark, Max: locks.Max}}})
		}
	}
	if l.Unified == "" {
		return -1, nil
	}
	return open(l.Unified, unix.O_PATH)
}

// run ends a setup. As shells do, it gives a program that is in no known format to the shell.
func (c *childSetup) run(program string, args, env []string) error {
	if program == "" {
		c.add("exit", unix.SYS_EXIT_GROUP, 0)
		return nil
	}
	first, err := c.exec(program, args, env)
	if err != nil {
		return err
	}
	first.want = -int(unix.ENOEXEC)
	sameEnv := first.args[2]
	second, err := c.exec(shell, append([]string{shell, program}, args[1:]...), nil)
	if err == nil {
		second.args[2] = sameEnv
	}
	return err
}

const waitingForPID = "waiting for a free process id"

// start returns once the child has left this process's memory, by its exec or by its death.
func (s *spawner) start(setup *childSetup, cgroup int, program string) error {
	s.page.show(access{Verb: executing, Path: program})
	if !s.page.state.CompareAndSwap(pending, committed) {
		unix.Exit(0) // its pool is about to kill it
	}
	err := setup.start(unix.CLONE_VFORK|unix.CLONE_PARENT, cgroup, &s.page.pid, &s.page.failed)
	if errors.Is(err, unix.EAGAIN) {
		return &retry{On: waitingForPID}
	} else if errors.Is(err, unix.ENOMEM) { // which may be the job's own cgroup's
		return jobFault(err, "cannot start a process")
	} else if err != nil {
		return fmt.Errorf("cannot start a process: %w", err)
	}

	var own unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &own) // fails only for bad arguments
	s.page.peak.Store(own.Maxrss<<10 + 1<<20)  // the kernel counts loosely
	failed := s.page.failed
	if failed.nth == 0 {
		return nil
	}
	switch name, errno := setup.names[failed.nth-1], syscall.Errno(failed.errno); {
	case name == execName && errno == unix.ENOENT:
		return commandFault(errno, "cannot run the interpreter or loader that %q names", program)
	case name == execName:
		return commandFault(errno, "cannot run %q", program)
	case name == warnName:
		return jobFault(errno, "cannot write to its standard error")
	default:
		return fmt.Errorf("a new process cannot %s: %w", name, errno)
	}
}
