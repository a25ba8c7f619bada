package auth

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"xce/agent/internode"
	"xce/agent/server/expect"
)

func TestNamesComeFromGetent(t *testing.T) {
	dir := t.TempDir()
	const getent = `#!/bin/sh
case "$*" in
"passwd 3000000001") echo 'ann:*:3000000001:70::/home/ann:/bin/sh' ;;
"passwd 3000000003") exit 1 ;;
group*) echo 'lab:*:70:ann'; exit 2 ;;
*) exit 2 ;;
esac
`
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "getent"), []byte(getent), 0o700))
	t.Setenv("PATH", dir)
	var users Directory
	for uid, want := range map[uint32]string{3000000001: "ann", 3000000002: "3000000002"} {
		user := internode.ForwardedIdentity{UID: uid, GID: 70, Groups: []uint32{71}}
		if err := users.FillNames(&user); err != nil || user.Name != want || !slices.Equal(user.GroupNames, []string{"lab"}) {
			t.Errorf("got %+v, %v", user, err)
		}
	}
	if err := users.FillNames(&internode.ForwardedIdentity{UID: 3000000003}); err == nil {
		t.Error("a failing database made a user nameless")
	}
}

// A file lease on a program blocks its exec, as a hung file server would.
func TestAgentRunsOnWhileGetentCannotStart(t *testing.T) {
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "getent"), []byte("#!/bin/sh\necho lab:*:70:\n"), 0o700))
	t.Setenv("PATH", dir)
	program, err := os.Open(filepath.Join(dir, "getent"))
	expect.NoError(t, err)
	defer program.Close()
	_, err = unix.FcntlInt(program.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	expect.NoError(t, err)
	lease := func() int {
		kind, _ := unix.FcntlInt(program.Fd(), unix.F_GETLEASE, 0)
		return kind
	}

	const leaseBreakTime = 44 * time.Second
	var users Directory
	began := time.Now()
	go users.groupNames([]uint32{70}) //nolint:errcheck // a later call shares or repeats it
	expect.Eventually(t, "the exec waits for the lease", func() bool { return lease() != unix.F_WRLCK })
	runtime.GC()
	if time.Since(began) > leaseBreakTime {
		t.Error("this process stood still until the kernel took the lease away")
	}
	_, err = unix.FcntlInt(program.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	expect.NoError(t, err)
	expect.Eventually(t, "the group has its name", func() bool {
		names, _ := users.groupNames([]uint32{70})
		return len(names) == 1 && names[0] == "lab"
	})
}
