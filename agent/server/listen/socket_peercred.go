package listen

import (
	"cmp"
	"net"
	"unsafe"

	"golang.org/x/sys/unix"

	"xce/agent/internode"
)

// peerCredentials returns the ids that the peer had when it connected.
func peerCredentials(conn *net.UnixConn) (user internode.ForwardedIdentity, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return user, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var ids *unix.Ucred
		if ids, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			user.UID, user.GID = ids.Uid, ids.Gid
			user.Groups, err = peerGroups(fd)
		}
	})
	return user, cmp.Or(controlErr, err)
}

func peerGroups(fd uintptr) ([]uint32, error) {
	const gidSize = 4
	for size := uint32(32 * gidSize); ; {
		groups := make([]uint32, size/gidSize)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0)
		switch errno {
		case 0:
			return groups[:size/gidSize], nil
		case unix.ERANGE: // size now says how much is needed
		default:
			return nil, errno
		}
	}
}
