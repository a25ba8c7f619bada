package spawn

import (
	"cmp"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/clone"
	"xce/agent/supervisor/protocol"
)

// keepID is the -1 that tells setresuid and setresgid to leave an id unchanged.
const keepID = 1<<32 - 1

// changesUser reports whether the request runs under another uid. A spawner that is not root cannot change its uid.
func (s *spawner) changesUser() bool { return s.User != nil && os.Geteuid() == 0 }

// asUser calls do with the ids of the request's user, on this thread alone.
//
// It sets the real and saved ids too, because a FUSE mount without allow_other checks them. The user can then signal
// this process, so a spawner never serves a second user.
func (s *spawner) asUser(do func() error) error {
	if !s.changesUser() {
		return do()
	}
	defer func() {
		if err := cmp.Or(regainCapabilities(), s.setThreadIDs(protocol.User{})); err != nil {
			panic(fmt.Sprintf("stuck with the rights of uid %d: %v", s.User.UID, err))
		}
	}()
	if err := s.setThreadIDs(*s.User); err != nil {
		return jobFault(err, "cannot act as uid %d and gid %d", s.User.UID, s.User.GID)
	}
	return do()
}

// setThreadIDs changes this thread's ids.
func (s *spawner) setThreadIDs(user protocol.User) error {
	if user.UID == keepID || user.GID == keepID {
		return unix.EINVAL
	}
	groups := make([]int, len(user.Groups))
	for i, group := range user.Groups {
		groups[i] = int(group)
	}
	// Unlike package syscall's wrappers, these calls change only this thread.
	if err := unix.Setgroups(groups); err != nil {
		return err
	}
	for _, call := range [...][2]uintptr{{unix.SYS_SETRESGID, uintptr(user.GID)}, {unix.SYS_SETRESUID, uintptr(user.UID)}} {
		if _, _, errno := unix.RawSyscall(call[0], call[1], call[1], call[1]); errno != 0 {
			return errno
		}
	}
	// Changing ids has cleared the parent-death signal.
	if _ = unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); os.Getppid() != s.parent {
		unix.Exit(1)
	}
	return nil
}

func regainCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	sets[0].Effective, sets[1].Effective = sets[0].Permitted, sets[1].Permitted
	return unix.Capset(&header, &sets[0])
}

// addSetIDCalls has the child take a user's ids permanently.
func addSetIDCalls(c *clone.Setup, user *protocol.User) {
	var groups uintptr
	if len(user.Groups) > 0 {
		groups = clone.Address(c, &user.Groups[0])
	}
	uid, gid := uintptr(user.UID), uintptr(user.GID)
	c.Add("drop its capabilities", unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 0)
	c.Add("set its groups", unix.SYS_SETGROUPS, uintptr(len(user.Groups)), groups)
	c.Add("set its gid", unix.SYS_SETRESGID, gid, gid, gid)
	c.Add("set its uid", unix.SYS_SETRESUID, uid, uid, uid)
}
