package datadir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func replaceFile(path string, data []byte) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// MakeDir makes a folder that every user may enter, whatever the umask, since a
// socket may be in it. undo removes what was made, if that is still empty.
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
		return undoParent, nil // another agent was quicker
	} else if err = cmp.Or(err, os.Chmod(path, 0o755), syncDir(filepath.Dir(path))); err != nil {
		undo()
		return nil, err
	}
	return undo, nil
}

// Errno strips an error to its errno, for a message that names the path itself.
func Errno(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
