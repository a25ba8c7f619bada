// Package fsutil has the file operations that package os lacks.
package fsutil

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// SyncDir makes the creation, removal or renaming of a directory's entries durable.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// Rename is os.Rename, made durable.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}

// Errno strips an error to its errno if it has one, for a message that names the path itself or must not reveal it.
func Errno(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
