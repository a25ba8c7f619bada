package binfmt

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// ErrEmptyEnv says that a command would start an MPI program with no environment.
var ErrEmptyEnv = errors.New("env -i would take away the variables by which the ranks of an MPI program find each other; " +
	"leave it out, or give --mpi=none for separate copies")

const (
	maxLibraries    = 256
	maxCommandWords = 32
)

// isWrapper reports whether a program is a known wrapper, which runs the command that follows its options.
func isWrapper(name string) bool {
	return slices.Contains(strings.Fields("env time timeout nice ionice chrt stdbuf nohup setarch prlimit taskset numactl hwloc-bind "+
		"strace ltrace valgrind gdb perf heaptrack likwid-pin nsys ncu rocprof compute-sanitizer"), path.Base(name))
}

// OpenMPILibrary returns the path of the libmpi that a command would load if that is Open MPI's, and otherwise "". It
// calls beforeAccess before it uses each path, and returns beforeAccess's error. It returns ErrEmptyEnv for "env -i" before any MPI
// program.
func OpenMPILibrary(args, env []string, beforeAccess func(name string) error) (string, error) {
	l := &linker{beforeAccess: beforeAccess, env: env}
	if !isWrapper(args[0]) {
		args = args[:1]
	}
	for i, word := range args[:min(len(args), maxCommandWords)] {
		program := l.findProgram(word)
		if program == "" || isWrapper(word) {
			continue
		}
		library, isOpenMPI := l.findMPILibrary(program)
		if library != "" && emptiesEnvironment(args[:i]) {
			return "", ErrEmptyEnv
		}
		if isOpenMPI {
			return library, l.err
		}
		break
	}
	return "", l.err
}

func emptiesEnvironment(words []string) bool {
	for i := 1; i < len(words); i++ {
		if path.Base(words[i-1]) == "env" && slices.Contains([]string{"-i", "-", "--ignore-environment"}, words[i]) {
			return true
		}
	}
	return false
}

// findProgram returns the executable file that a word of a command names, or "".
func (l *linker) findProgram(word string) string {
	dirs := []string{""}
	if !strings.Contains(word, "/") {
		dirs = strings.Split(SearchPath(l.env), ":")
	}
	for _, candidate := range inDirs(word, dirs...) {
		if l.mayAccess(candidate) && IsRegular(candidate) && unix.Access(candidate, unix.X_OK) == nil {
			return candidate
		}
	}
	return ""
}

// findMPILibrary returns the path of the MPI library that a program links to, if any, and whether that is Open MPI.
func (l *linker) findMPILibrary(program string) (string, bool) {
	// Skip the common system libraries: they link only to each other, and most programs need no others.
	seen := strings.Fields("libc.so.6 libm.so.6 libdl.so.2 librt.so.1 libpthread.so.0 libutil.so.1 libgcc_s.so.1 libstdc++.so.6 " +
		"libtinfo.so.6 libselinux.so.1 libz.so.1 libexpat.so.1 ld-linux-x86-64.so.2 ld-linux-aarch64.so.1")
	first, _ := l.open(program)
	for files := []dynamic{first}; len(files) > 0; files = files[1:] {
		for _, name := range files[0].needed {
			if slices.Contains(seen, name) || len(seen) == maxLibraries {
				continue
			}
			seen = append(seen, name)
			found, library := l.find(name, files[0])
			if base := path.Base(name); strings.HasPrefix(base, "libmpi.so") || strings.HasPrefix(base, "libmpich") {
				return found, slices.ContainsFunc(library.needed, func(name string) bool { return strings.HasPrefix(name, "libopen-pal") })
			}
			if library.isRPath && files[0].isRPath { // DT_RPATH also applies to indirect dependencies
				library.dirs = append(library.dirs, files[0].dirs...)
			}
			files = append(files, library)
		}
	}
	return "", false
}
