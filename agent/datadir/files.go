package datadir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"xce/node/fsutil"
)

// replaceFile writes a file atomically and durably.
func replaceFile(path string, data []byte) error {
	temp, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = temp.Write(data)
	if err = cmp.Or(err, temp.Sync(), temp.Close()); err == nil {
		err = fsutil.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
	}
	return err
}

// MakeDir makes a directory that every user may enter, whatever the umask, since a socket may be in it. undo removes
// the directories that it made, if they are still empty.
func MakeDir(path string) (undo func(), err error) {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return func() {}, err
	}
	undoParent, err := MakeDir(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	undo = func() {
		_ = syscall.Rmdir(path)
		undoParent()
	}
	if err := os.Mkdir(path, 0o755); errors.Is(err, fs.ErrExist) {
		return undoParent, nil // another agent has just made it
	} else if err = cmp.Or(err, os.Chmod(path, 0o755), fsutil.SyncDir(filepath.Dir(path))); err != nil {
		undo()
		return nil, err
	}
	return undo, nil
}
