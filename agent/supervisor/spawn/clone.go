package spawn

import (
	"runtime"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// childSetup is the system calls that a new process makes, of which the last is an exec.
//
// It takes the place of syscall.ForkExec, which cannot set a child's limits or v1
// cgroups, cannot give it both another parent and a parent-death signal, and stops
// every goroutine at the next garbage collection if the exec hangs. The child shares
// its parent's memory, as after vfork, so it runs no Go: only the loop in rawClone.
type childSetup struct {
	calls []call
	names []string // what each call does, for messages
	held  []unsafe.Pointer
}

// call is laid out for rawClone.
type call struct {
	number uintptr
	args   [4]uintptr
	want   int // the only result that lets the child go on; 0 for any but an error
}

// failedCall is where a child says why it exited before its exec.
type failedCall struct {
	nth   int32 // from 1; 0 if none has failed
	errno int32
}

// rawClone returns the child's pid, or a negative errno.
func rawClone(number, a1, a2, a3 uintptr, calls *call, failed *failedCall) int

func (c *childSetup) add(name string, number uintptr, args ...uintptr) *call {
	added := call{number: number}
	copy(added.args[:], args)
	c.calls, c.names = append(c.calls, added), append(c.names, name)
	return &c.calls[len(c.calls)-1]
}

// address keeps a value on the heap, where it does not move, for as long as the setup lives.
func address[T any](c *childSetup, value *T) uintptr {
	c.held = append(c.held, unsafe.Pointer(value))
	return uintptr(unsafe.Pointer(value))
}

const signalSetSize = model.MaxSignal / 8

// dieWith has the child killed when its parent dies, or exit if that has happened.
// It must follow any change of ids, which undoes it.
func (c *childSetup) dieWith(parent int) {
	c.add("ask for a parent-death signal", unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	c.add("find its parent", unix.SYS_GETPPID).want = parent
}

// resetSignals leaves none caught, ignored or blocked.
func (c *childSetup) resetSignals() {
	zeros := address(c, new([4]uint64)) // a sigaction for the default, and an empty set
	for sig := unix.Signal(1); sig <= model.MaxSignal; sig++ {
		if sig != unix.SIGKILL && sig != unix.SIGSTOP {
			c.add("reset a signal", unix.SYS_RT_SIGACTION, uintptr(sig), zeros, 0, signalSetSize)
		}
	}
	c.add("unblock signals", unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, zeros, 0, signalSetSize)
}

// giveFiles makes descriptors the child's 0, 1 and so on. Where one stands at a lower
// place than its own number, the caller has none that another place needs.
func (c *childSetup) giveFiles(fds ...int) {
	for place, fd := range fds {
		c.giveFile(fd, place)
	}
}

func (c *childSetup) giveFile(fd, place int) {
	if fd == place {
		c.add("keep a descriptor", unix.SYS_FCNTL, uintptr(fd), unix.F_SETFD, 0)
	} else {
		c.add("copy a descriptor", unix.SYS_DUP3, uintptr(fd), uintptr(place), 0)
	}
}

const execName = "exec"

func (c *childSetup) exec(program string, args, env []string) (*call, error) {
	vectors := [3][]string{{program}, args, env}
	var starts [3]**byte
	pidAt := slices.Index(env, model.SlurmTaskPID+"=")
	for i, vector := range vectors {
		pointers, err := syscall.SlicePtrFromStrings(vector)
		if err != nil {
			return nil, err
		}
		if starts[i] = &pointers[0]; i == 2 && pidAt >= 0 {
			pointers[pidAt] = c.withOwnPID(env[pidAt])
		}
	}
	return c.add(execName, unix.SYS_EXECVE, address(c, *starts[0]), address(c, starts[1]), address(c, starts[2])), nil
}

// withOwnPID returns a text to which the child appends its process id. The link /proc/self has that in decimal.
func (c *childSetup) withOwnPID(text string) *byte {
	const digits = 10
	buffer := append([]byte(text), make([]byte, digits+1)...)
	c.add("read its process id", unix.SYS_READLINKAT, 0, address(c, &[]byte("/proc/self\x00")[0]), address(c, &buffer[len(text)]), digits)
	return &buffer[0]
}

// cloneArgs is the kernel's struct clone_args.
type cloneArgs struct {
	flags, pidFD, childTID, parentTID, exitSignal, stack, stackSize, tls, setTID, setTIDSize, cgroup uint64 //nolint:unused // the kernel reads them
}

// start makes the child, in the v2 group that cgroup is open on unless that is -1. The kernel
// has stored its pid before it runs. Until its exec, the caller keeps c, pid and failed alive.
func (c *childSetup) start(flags uintptr, cgroup int, pid *int32, failed *failedCall) error {
	flags |= unix.CLONE_VM | unix.CLONE_PARENT_SETTID
	number, a1, a2, a3 := uintptr(unix.SYS_CLONE), flags|uintptr(unix.SIGCHLD), uintptr(0), address(c, pid)
	if cgroup >= 0 {
		args := &cloneArgs{flags: uint64(flags) | unix.CLONE_INTO_CGROUP, parentTID: uint64(a3), cgroup: uint64(cgroup)}
		if flags&unix.CLONE_PARENT == 0 { // with which the child has this process's own
			args.exitSignal = uint64(unix.SIGCHLD)
		}
		number, a1, a2 = unix.SYS_CLONE3, address(c, args), unsafe.Sizeof(*args)
	}

	// One of Go's handlers must not run in the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^uint64(0)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // fails only for bad arguments
	result := rawClone(number, a1, a2, a3, &c.calls[0], failed)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	runtime.KeepAlive(c)
	if result < 0 {
		return syscall.Errno(-result)
	}
	return nil
}

// CanStartIn tries whether a process can be born in a v2 cgroup, which needs
// Linux 5.7, and which some sandboxes forbid.
func (r *Reaper) CanStartIn(cgroup string) bool {
	fd, err := unix.Open(cgroup, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	var setup childSetup
	setup.add("exit", unix.SYS_EXIT_GROUP, 0)
	pid := new(int32)
	child := r.expect(pid)
	err = setup.start(unix.CLONE_VFORK, fd, pid, new(failedCall))
	if r.stopExpecting(child) {
		child.wait()
	}
	return err == nil
}
