package client

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/socket"
)

const maxLogBytes = 1 << 20 // a longer log is emptied when a supervisor starts

// unitVariable names the template of a systemd unit for supervisors. Under cgroup
// v2, systemd cannot restart a service while child cgroups use the controllers of
// its cgroup, so tasks that are to outlive the agent need a unit of their own.
const unitVariable = "XCE_SUPERVISOR_UNIT"

// startCommand returns the command that is the supervisor for dir, or that starts it.
func startCommand(dir string) ([]string, error) {
	template := os.Getenv(unitVariable)
	if template == "" {
		program, err := os.Executable()
		return []string{program, "supervisor", dir}, err
	}
	unit, err := exec.Command("systemd-escape", "--template", template, "--path", dir).Output()
	if err != nil {
		return nil, fmt.Errorf("systemd-escape cannot name a unit from %s=%s: %w", unitVariable, template, err)
	}
	return []string{"systemctl", "start", strings.TrimSpace(string(unit))}, nil
}

// startSupervisor returns a channel that tells how the new process has ended.
func startSupervisor(d socket.Dir) (<-chan error, error) {
	argv, err := startCommand(d.Name())
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(d.Name(), socket.LogFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logStart, _ := log.Seek(0, io.SeekEnd)
	if logStart > maxLogBytes && log.Truncate(0) == nil {
		logStart = 0
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = []string{}, "/", log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exit := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if text, _ := os.ReadFile(log.Name()); err != nil && int64(len(text)) > logStart {
			lines := bytes.TrimSpace(text[logStart:])
			err = fmt.Errorf("%s (see %s)", lines[bytes.LastIndexByte(lines, '\n')+1:], log.Name())
		}
		exit <- err
	}()
	return exit, nil
}

// peerPID returns the process at the other end of a connection, or 0.
func peerPID(conn net.Conn) (pid int) {
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				pid = int(peer.Pid)
			}
		})
	}
	return pid
}

// runsOutdatedBinary reports whether a supervisor runs a different binary than a new supervisor would.
func runsOutdatedBinary(pid int) bool {
	exe := "/proc/" + strconv.Itoa(pid) + "/exe"
	path, _ := os.Executable()
	if os.Getenv(unitVariable) != "" { // the unit names the binary, which may differ from the agent's
		path, _ = os.Readlink(exe)
	}
	running, err := os.Stat(exe)
	if err != nil {
		return false
	}
	installed, err := os.Stat(strings.TrimSuffix(path, " (deleted)"))
	return err == nil && !os.SameFile(running, installed)
}

// AwaitExit waits for the supervisor in dir to exit, for no longer than timeout.
func AwaitExit(dir string, timeout time.Duration) {
	d, err := socket.OpenDir(dir)
	if err != nil {
		return
	}
	defer d.Close()
	for began := time.Now(); d.Locked() && time.Since(began) < timeout; {
		time.Sleep(clock.Backoff(began))
	}
}
