package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var binary struct {
	once sync.Once
	path string
	dir  string // made for the build
	err  error
}

// Binary returns the path of xce: $XCE_TEST_BINARY, or else one that is built
// at the first call, where every user may run it.
func Binary(t T) string {
	t.Helper()
	binary.once.Do(func() {
		if given := os.Getenv("XCE_TEST_BINARY"); given != "" {
			binary.path, binary.err = filepath.Abs(given)
		} else {
			binary.err = build()
		}
	})
	must(t, binary.err)
	return binary.path
}

// RemoveBinary deletes what Binary has built.
func RemoveBinary() {
	if binary.dir != "" {
		_ = os.RemoveAll(binary.dir)
	}
}

func build() error {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	declareInputs(root)
	if binary.dir, err = openTempDir("xce-bin-"); err != nil {
		return err
	}
	binary.path = filepath.Join(binary.dir, "xce")
	cmd := exec.Command("go", "build", "-trimpath", "-o", binary.path, ".")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building xce: %w\n%s", err, output)
	}
	return os.Chmod(binary.path, 0o755)
}

// declareInputs lists the source folders, because go test repeats a cached
// result unless something that the test itself has opened has changed.
func declareInputs(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		return err
	})
}

// openTempDir makes a folder that every user may enter.
func openTempDir(prefix string) (string, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755)
}
