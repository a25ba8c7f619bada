package openmpi

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Open MPI tells its daemons apart only by their machine's name, and mixes up the ranks of two that have the
// same, as workers on one machine do. So the later ones get a name of their own, which their ranks never see.

func machineKey(host int) string { return fmt.Sprint("xce-machine-", host) }

// sharedNameKey is put by a host that could not do that.
const sharedNameKey = "xce-namesake"

// hostnameTaken reports whether an earlier host of the step is on a machine of that name.
func (h *helper) hostnameTaken(name string) bool {
	for host := range int(h.Host) {
		if other, _ := h.pmi.getLong(machineKey(host)); other == name {
			return true
		}
	}
	return false
}

func (h *helper) startRenamed(args []string) (*process, error) {
	how := &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUTS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		how.Cloneflags, how.AmbientCaps = how.Cloneflags|unix.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		how.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		how.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	// A try with no command shows whether it works: some systems allow the namespace, and nothing in it.
	rename := []string{"/proc/self/exe", hostName, fmt.Sprint(hostPrefix, h.Host)}
	try, err := h.startDetached(rename, how)
	if err != nil {
		return nil, err
	}
	if <-try.ended(); try.status != 0 {
		return nil, unix.EPERM
	}
	return h.startDetached(append(rename, args...), how)
}

// runRenamed stays as the daemon's parent, since its stubs may not look into a process outside their user namespace.
func runRenamed(name string, args []string) int {
	own, _ := os.Readlink("/proc/self/ns/uts")
	parents, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/uts", os.Getppid()))
	if own == parents || unix.Sethostname([]byte(name)) != nil || os.Setenv(selfVariable, self()) != nil {
		return 1
	}
	if len(args) == 0 {
		return 0
	}
	ignoreTaskSignals()
	daemon, err := startBlockingSignals(args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return report(err)
	}
	<-daemon.ended()
	return daemon.status
}
