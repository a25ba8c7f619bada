package script

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"xce/agent/api"
)

// LocalCommand returns a command that runs as it would in this process: with its umask and
// its environment, and in dir, which is relative to its directory.
func LocalCommand(args []string, dir string) (api.Command, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return api.Command{}, fmt.Errorf("cannot find the current directory; change to one that exists: %w", err)
	}
	mask := syscall.Umask(0o077)
	syscall.Umask(mask)
	return api.Command{Args: args, Env: Exportable(os.Environ()), Dir: absolute, Umask: new(uint32(mask))}, nil
}

// Exportable drops from an environment xce's secrets, entries that are not NAME=VALUE, and entries
// that the worker would read as a NAME:=TEXT template.
func Exportable(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, found := strings.Cut(entry, "=")
		return !found || name == "" || name == "XCE_CREDENTIAL" || name == "XCE_TOKEN" || strings.HasSuffix(name, ":")
	})
}

// SetsTmpDir reports whether any of some entries gives TMPDIR a value.
func SetsTmpDir(entries []string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })
}

// EnclosingJob returns the job and the attempt that this process is part of, if any.
func EnclosingJob() (id string, attempt int32) {
	id = os.Getenv("XCE_JOB_ID")
	if index := os.Getenv("XCE_ARRAY_INDEX"); id != "" && index != "" {
		id += "_" + index
	}
	n, _ := strconv.ParseInt(os.Getenv("XCE_ATTEMPT"), 10, 32) // 0 stands for any
	return id, int32(n)
}
