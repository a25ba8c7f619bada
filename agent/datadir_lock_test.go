package agent

import (
	"syscall"
	"testing"
)

func TestClosingUnlocksThoughAChildSharesTheLock(t *testing.T) {
	path := t.TempDir()
	dir, err := openDataDir(path)
	check(t, err)
	inherited, err := syscall.Dup(int(dir.lock.Fd()))
	check(t, err)
	defer func() { check(t, syscall.Close(inherited)) }()
	dir.close(false)
	again, err := openDataDir(path)
	check(t, err)
	again.close(false)
}
