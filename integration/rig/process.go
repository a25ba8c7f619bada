package rig

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// command prepares a process that dies with this one, is out of reach of the
// terminal's Ctrl-C, and knows nothing of any real cluster, or of the tester's shell.
func command(argv []string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "XCE_") || strings.HasPrefix(v, "SHELL=") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	return cmd
}

// run runs a tool that has to succeed.
func run(t T, argv ...string) {
	t.Helper()
	if output, err := command(argv).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", strings.Join(argv, " "), err, output)
	}
}

// asUser returns the words that run a command as uid, with the same number for its group.
func asUser(uid int) []string {
	if uid == 0 {
		return nil
	}
	id := strconv.Itoa(uid)
	return []string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "KILL"}
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	state, _ := stat(pid)
	return state != "" && state != "Z"
}

func stat(pid int) (state string, parent int) {
	text, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	if err != nil || len(fields) < 2 {
		return "", 0
	}
	parent, _ = strconv.Atoi(fields[1])
	return fields[0], parent
}

// findProcess returns the process whose command line holds text, or 0.
func findProcess(text string) int {
	matches := func(pid int) bool {
		line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline") // it may have gone
		return strings.Contains(string(line), text)
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && matches(pid) {
			if _, parent := stat(pid); !matches(parent) { // or it is a child that has yet to exec
				return pid
			}
		}
	}
	return 0
}

// listener returns the process that listens at a socket, or 0.
func listener(path string) int {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	if syscall.Connect(fd, &syscall.SockaddrUnix{Name: path}) != nil {
		return 0
	}
	peer, err := syscall.GetsockoptUcred(fd, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
