package binfmt

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"xce/agent/environ"
)

// linker finds libraries as ld.so would, without running anything.
type linker struct {
	beforeAccess func(name string) error // called before each use of a path
	env          []string
	cache        []byte // the contents of /etc/ld.so.cache
	err          error  // the first error from beforeAccess
}

func (l *linker) mayAccess(name string) bool {
	if l.err == nil {
		l.err = l.beforeAccess(name)
	}
	return l.err == nil
}

func (l *linker) open(name string) (dynamic, bool) {
	if !l.mayAccess(name) {
		return dynamic{}, false
	}
	return readDynamic(name)
}

// find returns the path and the dynamic section of a library that the file neededBy links to, or "".
func (l *linker) find(name string, neededBy dynamic) (string, dynamic) {
	var fromEnv []string
	if environ.Index(l.env, "LD_LIBRARY_PATH") >= 0 {
		fromEnv = strings.Split(environ.Get(l.env, "LD_LIBRARY_PATH"), ":")
	}
	dirs := slices.Concat(fromEnv, neededBy.dirs)
	if strings.Contains(name, "/") {
		dirs = []string{""}
	} else if neededBy.isRPath {
		dirs = slices.Concat(neededBy.dirs, fromEnv)
	}
	openFirst := func(candidates []string) (string, dynamic) {
		for _, candidate := range candidates {
			if d, ok := l.open(candidate); ok {
				return candidate, d
			}
		}
		return "", dynamic{}
	}
	if found, d := openFirst(inDirs(name, dirs...)); found != "" {
		return found, d
	}
	return openFirst(append(l.pathsInCache(name), inDirs(name, "/lib64", "/usr/lib64", "/lib", "/usr/lib")...))
}

func inDirs(name string, dirs ...string) (paths []string) {
	for _, dir := range dirs {
		paths = append(paths, path.Join(dir, name))
	}
	return paths
}

// pathsInCache returns a library's paths in ld.so.cache. In every format of that file, the paths are plain C strings.
func (l *linker) pathsInCache(name string) (paths []string) {
	if l.cache == nil {
		l.cache, _ = os.ReadFile("/etc/ld.so.cache")
	}
	for rest, end := l.cache, []byte("/"+name+"\x00"); ; {
		before, after, found := bytes.Cut(rest, end)
		if !found {
			return paths
		}
		paths, rest = append(paths, string(before[bytes.LastIndexByte(before, 0)+1:])+"/"+name), after
	}
}
