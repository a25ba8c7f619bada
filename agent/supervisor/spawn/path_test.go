package spawn

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpenWithoutOpenat2(t *testing.T) {
	path := t.TempDir() + "/file"
	fd, err := openThenCheck(path, unix.O_WRONLY|unix.O_CREAT|unix.O_CLOEXEC)
	if err = errors.Join(err, os.Remove(path)); err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	if _, err = openThenCheck(fmt.Sprintf("/proc/self/fd/%d", fd), unix.O_WRONLY|unix.O_CLOEXEC); !errors.Is(err, unix.EACCES) {
		t.Errorf("a link in /proc gave %v", err)
	}
}

func TestAUsersOwnLimitsDoNotCountAgainstTheHost(t *testing.T) {
	for errno, host := range map[unix.Errno]bool{unix.EAGAIN: false, unix.EDQUOT: false, unix.ENOMEM: false, unix.ENFILE: true} {
		if got := replyTo(jobFault(errno, "cannot run it")).Failure; got.Host != host || !errors.Is(got, errno) {
			t.Errorf("%v gives %+v", errno, got)
		}
	}
}
