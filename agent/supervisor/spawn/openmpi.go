package spawn

import (
	"errors"
	"slices"

	"xce/agent/environ"
	"xce/agent/supervisor/binfmt"
)

// PMIFD is the descriptor on which a task finds Stdio.PMI. Shells can redirect only single-digit descriptors, and
// scripts tend to use the lowest ones and 9.
const PMIFD = 7

// Rank says how to start a task that may be a rank of Open MPI. Package openmpi describes the helper.
type Rank struct {
	Helper []string // the command to put before the task's own if it uses Open MPI; empty if the step has one task
	Always bool     // use Helper even if the program does not link to Open MPI
}

// Self is the running binary, even if an upgrade has replaced its file.
const Self = "/proc/self/exe"

// addHelper puts Rank.Helper before the task's command if that uses Open MPI. It returns the program to exec.
func (s *spawner) addHelper(program string) (string, error) {
	l := s.Launch
	library, err := binfmt.OpenMPILibrary(l.Args, l.Env, func(name string) error {
		_, err := s.beforeAccess(loading, name)
		return err
	})
	if errors.Is(err, binfmt.ErrEmptyEnv) {
		err = &Failure{Detail: err.Error()}
	}
	if _, mustRetry := errors.AsType[*retry](err); len(l.Rank.Helper) == 0 && !mustRetry {
		if i := environ.Index(l.Env, "SLURM_STEP_ID"); i >= 0 && library != "" { // with that variable set, Open MPI 4 refuses to run as a single rank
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
