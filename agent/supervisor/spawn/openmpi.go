package spawn

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"xce/agent/environ"
)

// PMIFD is the descriptor on which a task finds Stdio.PMI. Shells take only one digit, and scripts tend to use the lowest and 9.
const PMIFD = 7

// Rank says how to start a task that may be a rank of Open MPI.
type Rank struct {
	Helper []string // what goes before its command if it is; none for a world of one
	Always bool     // or whether or not that shows
}

// Self is this very program, even if an upgrade has replaced it.
const Self = "/proc/self/exe"

// addHelper returns the program to run in place of a task's own.
func (s *spawner) addHelper(program string) (string, error) {
	l := s.Launch
	library, err := OpenMPILibrary(l.Args, l.Env, func(name string) error {
		_, err := s.reach(loading, name)
		return err
	})
	if _, waits := errors.AsType[*retry](err); len(l.Rank.Helper) == 0 && !waits {
		if i := environ.Index(l.Env, "SLURM_STEP_ID"); i >= 0 && library != "" { // with which Open MPI 4 refuses to run alone
			l.Env = slices.Delete(l.Env, i, i+1)
		}
		return program, nil
	}
	if err != nil || library == "" && !l.Rank.Always {
		return program, err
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
// else "". It calls reach before it uses a path, and returns its error. It refuses a command that
// would keep a program of any MPI from its world.
func OpenMPILibrary(args, env []string, reach func(name string) error) (string, error) {
	l := &linker{reach: reach, env: env}
	if !runsItsArguments(args[0]) {
		args = args[:1]
	}
	for i, word := range args[:min(len(args), maxWords)] {
		program := l.program(word)
		if program == "" || runsItsArguments(word) {
			continue
		}
		library, open := l.mpi(program)
		if library != "" && emptiesEnvironment(args[:i]) {
			return "", &Failure{Detail: "env -i would take away the variables by which the ranks of an MPI program find each other; " +
				"leave it out, or give --mpi=none for separate copies"}
		}
		if open {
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

// mpi returns the path of the MPI library that a program needs, if any, and whether that is Open MPI.
func (l *linker) mpi(program string) (string, bool) {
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
				return found, slices.ContainsFunc(library.needed, func(name string) bool { return strings.HasPrefix(name, "libopen-pal") })
			}
			if library.early && files[0].early { // such a path holds for indirect needs too
				library.folders = append(library.folders, files[0].folders...)
			}
			files = append(files, library)
		}
	}
	return "", false
}
