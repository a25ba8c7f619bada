package spawn

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// PMIFD is the descriptor on which a task finds Stdio.PMI. Shells take only one digit, and scripts tend to use the lowest and 9.
const PMIFD = 7

// Rank says how to start a task that may be a rank of Open MPI.
type Rank struct {
	Helper []string // what goes before its command if it is
	Always bool     // or whether or not that shows
}

// Self is this very program, even if an upgrade has replaced it.
const Self = "/proc/self/exe"

// addHelper returns the program to run in place of a task's own.
func (s *spawner) addHelper(program string) (string, error) {
	l := s.Launch
	if !l.Rank.Always {
		library, err := OpenMPILibrary(l.Args, l.Env, func(name string) error {
			_, err := s.reach(loading, name)
			return err
		})
		if library == "" {
			return program, err
		}
	}
	l.Args = slices.Concat(l.Rank.Helper, l.Args)
	return Self, nil
}

const (
	maxLibraries = 256
	maxWords     = 32
)

// runsItsArguments reports whether a program is known to run a command that follows its own options.
func runsItsArguments(name string) bool {
	return slices.Contains(strings.Fields("env time timeout nice ionice chrt stdbuf nohup setarch prlimit taskset numactl hwloc-bind "+
		"strace ltrace valgrind gdb perf heaptrack likwid-pin nsys ncu rocprof compute-sanitizer"), path.Base(name))
}

// OpenMPILibrary returns the path of the libmpi that a command would load, if that is Open MPI's, or
// else "". It calls reach before it uses a path, and returns its error.
func OpenMPILibrary(args, env []string, reach func(name string) error) (string, error) {
	l := &linker{reach: reach, env: env}
	if !runsItsArguments(args[0]) {
		args = args[:1]
	}
	for _, word := range args[:min(len(args), maxWords)] {
		program := l.program(word)
		if program == "" || runsItsArguments(word) {
			continue
		}
		return l.openMPI(program), l.err
	}
	return "", l.err
}

func (l *linker) program(word string) string {
	folders := []string{""}
	if !strings.Contains(word, "/") {
		folders = strings.Split(searchPath(l.env), ":")
	}
	for _, candidate := range inFolders(word, folders...) {
		if l.err == nil {
			l.err = l.reach(candidate)
		}
		var stat unix.Stat_t
		if l.err == nil && unix.Stat(candidate, &stat) == nil && isType(&stat, unix.S_IFREG) && unix.Access(candidate, unix.X_OK) == nil {
			return candidate
		}
	}
	return ""
}

func (l *linker) openMPI(program string) string {
	// These need nothing but each other, and are all that most programs need.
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
				if slices.ContainsFunc(library.needed, func(name string) bool { return strings.HasPrefix(name, "libopen-pal") }) {
					return found
				}
				return ""
			}
			if library.early && files[0].early { // such a path holds for indirect needs too
				library.folders = append(library.folders, files[0].folders...)
			}
			files = append(files, library)
		}
	}
	return ""
}
