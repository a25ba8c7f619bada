package openmpi

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Open MPI tells its daemons apart only by hostname, and mixes up the ranks of two daemons with the same hostname, as
// when several workers run on one machine. So each such daemon after the first runs in a UTS namespace with a hostname
// of its own, which its ranks never see.

// hostnameKey is the PMI key under which a host puts its hostname.
func hostnameKey(host int) string { return fmt.Sprint("xce-machine-", host) }

// sharedHostnameKey is the PMI key that a host puts if it could not give its daemon a unique hostname.
const sharedHostnameKey = "xce-namesake"

// hostnameTaken reports whether an earlier host of the step has the same hostname.
func (h *helper) hostnameTaken(name string) bool {
	for host := range int(h.Host) {
		if other, _ := h.pmi.getLong(hostnameKey(host)); other == name {
			return true
		}
	}
	return false
}

// startRenamed starts a daemon under a unique hostname.
func (h *helper) startRenamed(args []string) (*process, error) {
	attr := &unix.SysProcAttr{Cloneflags: unix.CLONE_NEWUTS}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		attr.Cloneflags, attr.AmbientCaps = attr.Cloneflags|unix.CLONE_NEWUSER, []uintptr{unix.CAP_SYS_ADMIN}
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	// Try first with no daemon: some systems allow creating the namespace, but not setting its hostname.
	rename := []string{"/proc/self/exe", renamedArg, fmt.Sprint(hostPrefix, h.Host)}
	trial, err := h.startDetached(rename, attr)
	if err != nil {
		return nil, err
	}
	if <-trial.ended(); trial.status != 0 {
		return nil, unix.EPERM
	}
	return h.startDetached(append(rename, args...), attr)
}

// runRenamed sets the hostname, and runs the daemon. It stays alive as the daemon's parent, because stubs start xce
// through /proc/PID/exe, and may not read that for a process outside their user namespace.
func runRenamed(name string, args []string) int {
	own, _ := os.Readlink("/proc/self/ns/uts")
	parents, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/uts", os.Getppid()))
	if own == parents || unix.Sethostname([]byte(name)) != nil || os.Setenv(selfVariable, selfPath()) != nil {
		return 1
	}
	if len(args) == 0 {
		return 0
	}
	ignoreTaskSignals()
	daemon, err := startBlockingSignals(args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return reportError(err)
	}
	<-daemon.ended()
	return daemon.status
}
