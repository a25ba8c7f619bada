package spawn

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/protocol"
	"xce/agent/ulimit"
	"xce/fsm/model"
)

// Copier is a process that writes attached tasks' output to their files, so that the supervisor holds no such file
// open. It reads each stream from a socket. At EOF it replies on that socket with CopyDone, or with the write error.
type Copier struct {
	Socket  int // for Stdio.Copier
	process *process
}

// StartCopier starts a copier that runs as user, in a job's cgroups, under the job's limit on file size.
func (p *Pool) StartCopier(user protocol.User, cgroups []string, limits []model.Ulimit) (*Copier, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[1])
	fileSize := model.UlimitsText(slices.DeleteFunc(slices.Clone(limits), func(limit model.Ulimit) bool { return limit.Name != "fsize" }))
	args := append([]string{copierName, strconv.Itoa(int(user.UID)), strconv.Itoa(int(user.GID)), fileSize.String()}, cgroups...)
	process, err := p.startProcess(args, pair[1], 2)
	if err != nil {
		unix.Close(pair[0])
		return nil, err
	}
	return &Copier{pair[0], process}, nil
}

// Close closes the socket, and kills the copier, which would not exit by itself if a write hangs.
func (c *Copier) Close() {
	unix.Close(c.Socket)
	c.process.kill()
}

// copyOutput is a copier's main function. Its arguments are a uid, a gid, limits and cgroups. It drops root, because
// quotas do not apply to root.
func copyOutput(args []string) error {
	_ = os.WriteFile("/proc/self/comm", []byte(copierName), 0)
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("0"), 0)
	uid, _ := strconv.Atoi(args[0]) // cannot fail: the pool formatted them
	gid, _ := strconv.Atoi(args[1])
	limits, _ := ulimit.Clamp(model.UlimitsOf(model.TextOf(args[2])))
	for _, limit := range limits {
		_ = unix.Setrlimit(limit.Resource, &limit.Value) // cannot fail: the value is within the hard limit
	}
	// Enter the job's cgroups only now. Before its exec this process shared the supervisor's memory, so the job's
	// memory limit could have killed both.
	for _, group := range args[3:] {
		// If the job has ended its cgroups are gone, and then little is left to write.
		_ = os.WriteFile(group+"/cgroup.procs", []byte("0"), 0)
	}
	if os.Geteuid() == 0 {
		if err := cmp.Or(syscall.Setgroups(nil), syscall.Setgid(gid), syscall.Setuid(uid)); err != nil {
			return err
		}
	}
	var copies sync.WaitGroup
	defer copies.Wait()
	for {
		_, fds, err := Receive(socketFD, make([]byte, 1))
		if err != nil {
			return err
		}
		if len(fds) == 2 {
			_ = unix.SetNonblock(fds[0], true) // so that an idle stream needs no thread
			copies.Go(func() { copyStream(os.NewFile(uintptr(fds[0]), "output"), os.NewFile(uintptr(fds[1]), "file")) })
		}
	}
}

func copyStream(from, to *os.File) {
	defer from.Close()
	_, err := io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from}) // plain writes, since the file is in append mode
	err = cmp.Or(err, to.Close())
	_, _ = io.Copy(io.Discard, from)
	answer := CopyDone
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		answer = errno.Error()
	}
	_, _ = from.WriteString(answer) // the supervisor may have given up
}

// CopyDone is a copier's reply when it has written the whole stream.
const CopyDone = "ok"
