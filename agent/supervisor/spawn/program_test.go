package spawn

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func FuzzNextProgram(f *testing.F) {
	shell, _ := readHead("/bin/sh")
	for _, seed := range []string{"echo", "#!", "#! /bin/sh -e \necho", "#!/usr/bin/env\t-S a  b", string(shell)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if next := nextProgram([]byte(text)); next != "/bin/sh" && !strings.Contains(text, next) {
			t.Errorf("%q is not in the program", next)
		}
		words := Interpreter(text)
		if again := Interpreter("#!" + strings.Join(words, " ")); len(words) > 2 || words[0] == "" || strings.Join(again, "\n") != strings.Join(words, "\n") {
			t.Errorf("%q, and from those %q", words, again)
		}
	})
}

func TestTheLoaderIsFound(t *testing.T) {
	// An ELF header, one PT_INTERP entry at 64, and its text at 120.
	head := make([]byte, 120)
	copy(head, "\x7fELF\x02\x01")
	head[32], head[56], head[64], head[72] = 64, 1, 3, 120
	if got := nextProgram(append(head, "/lib/ld.so\x00"...)); got != "/lib/ld.so" {
		t.Errorf("got %q", got)
	}
}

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
