package host

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// newScratchSite has one worker, and a submitter whose TMPDIR is not on it.
func newScratchSite(t *testing.T) (s *site, scratch string) {
	s = newSite(t).withSlurm()
	scratch = s.mkdir("scratch")
	s.addWorker(rig.Shell("ulimit -n 1024"), "--scratch-dir", scratch)
	return s.in(s.WithEnv("TMPDIR=/no/such/folder")), scratch
}

// usesTmpDir leaves a file in TMPDIR, and notes where that is.
const usesTmpDir = `mktemp >/dev/null && echo $TMPDIR >$XCE_JOB_ID.tmpdir`

func TestTmpDirIsPrivateAndGoesWithItsJob(t *testing.T) {
	s, scratch := newScratchSite(t)
	ends := map[string]model.Reason{
		s.sh(usesTmpDir + "; " + awaits("go")):                                           "",
		s.sh(usesTmpDir + "; " + awaits("go") + "; exit 1"):                              model.Failed,
		s.sh(usesTmpDir + "; " + awaits("go") + "; xce job kill $XCE_JOB_ID; sleep 600"): model.Killed,
	}
	dirs := map[string]bool{}
	for id := range ends {
		dir := s.awaitFile(id + ".tmpdir")
		info, err := os.Stat(dir)
		s.check(err)
		s.want("the mode of "+dir, info.Mode(), os.ModeDir|0o700)
		s.want(dir+" is in the scratch directory", strings.HasPrefix(dir, scratch+"/"), true)
		dirs[dir] = true
	}
	s.want("the number of TMPDIRs", len(dirs), len(ends))
	s.touch("go")
	for id, reason := range ends {
		s.wantEnd(id, reason)
		s.awaitGone(s.read(id + ".tmpdir"))
	}
}

func TestTmpDirThatWasAskedForOrExistsStands(t *testing.T) {
	s, _ := newScratchSite(t)
	s.want("one that was asked for", s.Must("job", "run", "--env", "TMPDIR=/not/yet", "printenv", "TMPDIR"), "/not/yet")
	mine := s.mkdir("mine")
	file := s.WithEnv("TMPDIR="+mine).Must("job", "run", "mktemp")
	s.want("one that exists", filepath.Dir(file), mine)

	// A job that submits another must not lend it a folder that will go.
	outer := s.Must("job", "run", "sh", "-c", `echo $TMPDIR; xce job run sh -c 'mktemp >/dev/null && echo $TMPDIR'`)
	if dirs := strings.Fields(outer); len(dirs) != 2 || strings.HasPrefix(dirs[1]+"/", dirs[0]+"/") {
		t.Fatalf("a job and one that it submitted have %q", dirs)
	} else {
		s.awaitGone(dirs[0])
	}
	s.want("the submitter's own TMPDIR is kept", s.exists(file), true)
}

func TestTmpDirIsSharedByAJobsStepsOnAHost(t *testing.T) {
	s, _ := newScratchSite(t)
	s.addWorker(nil, "--scratch-dir", s.mkdir("scratch2"))
	// The second host has no task of the job between the steps.
	id := s.script(`set -e
echo script >$TMPDIR/note
srun -N2 -n2 sh -c 'echo $TMPDIR >>dirs; echo step$SLURM_PROCID >>$TMPDIR/note'
xce job run --on $(echo $XCE_HOSTS | tr ' ,' '\n\n' | tail -1) true
xce job exec --rank 1 sh -c 'cat $TMPDIR/note'
xce job exec --rank 0 sh -c 'cat $TMPDIR/note'`, "--hosts", "2")
	s.want("what the steps found", s.output(id), "step1\nscript\nstep0")
	for dir := range strings.FieldsSeq(s.read("dirs")) {
		s.awaitGone(dir)
	}
}

func TestTmpDirGoesWhateverItHolds(t *testing.T) {
	s, _ := newScratchSite(t)
	s.wantTmpDirsCleared()
}

// wantTmpDirsCleared runs jobs that make their TMPDIRs hard to remove.
func (s *site) wantTmpDirsCleared() {
	precious := s.mkdir("precious")
	s.touch("precious/file")
	for _, mess := range []string{
		`mkdir -p a/b/c && touch a/b/c/file && chmod 0 a/b/c a/b && chmod 500 a && chmod 0 .`,
		// Deeper than PATH_MAX, and than the limit on open files.
		`deep=$(printf 'd/%.0s' $(seq 1000)) && mkdir top && for i in $(seq 3); do mkdir -p new/$deep && mv top new/$deep && mv new top || exit; done`,
		`mkfifo fifo && touch "$(printf 'line\nbreak\377')" && seq 2000 | xargs touch`,
		`ln -s ` + precious + ` folder && ln -s ` + precious + `/file file && ln -s loop loop`,
		`cd / && rm -r $TMPDIR && ln -s ` + precious + ` $TMPDIR; true`, // if it has the right
	} {
		id := s.sh(usesTmpDir + " && cd $TMPDIR && " + mess)
		s.wantEnd(id, "")
		s.awaitGone(s.read(id + ".tmpdir"))
		s.want("what a link led to is kept", s.exists("precious/file"), true)
	}
	s.want("the worker's reason", s.ShowWorker("w1").Reason, "")
}

func TestTmpDirOutlivesTheAgentButNotTheSupervisor(t *testing.T) {
	s := newSite(t)
	s = s.in(s.WithEnv("TMPDIR="))
	w1 := s.addWorker(nil) // with the default scratch directory
	id := s.sh(usesTmpDir + "; " + idles)
	dir := s.awaitFile(id + ".tmpdir")
	w1.Restart()
	s.wantEnd(s.sh(usesTmpDir), "")
	s.want("the TMPDIR is there after a restart", s.exists(dir), true)

	s.check(syscall.Kill(w1.SupervisorPID(), syscall.SIGKILL))
	s.wantEnd(id, model.HostLost)
	s.awaitGone(dir)

	// A power cut may lose the spool too.
	dir = s.awaitFile(s.sh(usesTmpDir+"; "+idles) + ".tmpdir")
	w1.Kill()
	supervisor := w1.SupervisorPID()
	s.check(syscall.Kill(supervisor, syscall.SIGKILL))
	rig.Eventually(t, "the supervisor to die", func() bool { return !rig.Alive(supervisor) })
	s.check(os.Remove(filepath.Join(w1.DataDir, "worker", "spool")))
	w1.Start()
	s.awaitGone(dir)

	dir = s.awaitFile(s.sh(usesTmpDir+"; "+idles) + ".tmpdir")
	w1.Stop()
	w1.StopSupervisor()
	s.want("the TMPDIR is there after the supervisor has exited", s.exists(dir), false)
}
