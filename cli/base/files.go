package base

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"xce/agent/wire"
	"xce/fsm/model/units"
)

// FollowLinks returns name with symbolic links resolved, or unchanged if it does not exist.
func FollowLinks(name string) string {
	if target, err := filepath.EvalSymlinks(name); err == nil {
		return target
	}
	return name
}

// CannotWrite describes a failure to write a file. It returns nil for nil.
func CannotWrite(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %s", name, wire.Cause(err))
}

// Open opens a file, or standard input for "-".
func (a *App) Open(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(a.Stdin), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, CannotRead(name, err)
	}
	return file, nil
}

// ReadFile reads up to limit bytes of a file, or of standard input for "-". A larger file is an error.
func (a *App) ReadFile(name string, limit int64) ([]byte, error) {
	source, err := a.Open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if err != nil {
		return nil, CannotRead(name, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", FileLabel(name), units.Size(limit))
	}
	return data, nil
}

// CannotRead describes a failure to read a file.
func CannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", FileLabel(name), err)
}

// FileLabel names a file in a message.
func FileLabel(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}
