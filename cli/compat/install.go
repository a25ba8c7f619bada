package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Install links each command's name in dir to this binary. It changes nothing unless every name is free, or is a link to an xce.
func (cs Commands) Install(dir string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	for _, name := range cs.Names() {
		link := filepath.Join(dir, name)
		target, err := os.Readlink(link)
		if _, statErr := os.Lstat(link); statErr == nil && (err != nil || target != binary && !strings.HasPrefix(filepath.Base(target), "xce")) {
			return fmt.Errorf("%s exists and is not a link to xce; remove it, or choose a folder that comes earlier in PATH", link)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range cs.Names() {
		// Replace the link by a rename, so that a running job never finds the command missing.
		link, tempLink := filepath.Join(dir, name), filepath.Join(dir, "."+name+".new")
		if err := os.Remove(tempLink); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Symlink(binary, tempLink); err != nil {
			return err
		}
		if err := os.Rename(tempLink, link); err != nil {
			return err
		}
	}
	return nil
}
