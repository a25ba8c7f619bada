//go:build full

package host

import (
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// Two accounts that every system has.
const (
	daemonUID = 1
	nobodyUID = 65534
)

func (s *site) as(uid int) *site { return s.in(s.WithUser(uid)) }

func TestTmpDirIsClosedToOtherUsers(t *testing.T) {
	s, _ := newScratchSite(t)
	owner, other := s.as(nobodyUID), s.as(daemonUID)
	dir := s.awaitFile(owner.sh("echo secret >$TMPDIR/file; "+usesTmpDir+"; "+idles) + ".tmpdir")
	s.want("what another user reads", other.Run("job", "run", "cat", dir+"/file").Stdout, "")
	own := other.WithEnv("TMPDIR="+dir).Must("job", "run", "mktemp")
	s.want("another job's TMPDIR stands", strings.HasPrefix(own, dir+"/"), false)
	owner.wantTmpDirsCleared()
}

func TestTmpDirGoesUnderAnAgentThatIsNotRoot(t *testing.T) {
	s := newSite(t)
	s.Add(rig.Spec{Name: "w1", Worker: true, UID: nobodyUID, Flags: []string{"--scratch-dir", s.mkdir("scratch")}})
	s.in(s.WithEnv("TMPDIR=")).as(nobodyUID).wantTmpDirsCleared()
}

func TestTmpDirIsNotClearedThroughAMount(t *testing.T) {
	s, _ := newScratchSite(t)
	precious, server := s.mkdir("precious"), s.FileServer()
	s.touch("precious/file")
	s.touch(server.Export + "/file")
	id := s.sh("mkdir $TMPDIR/bound $TMPDIR/hung; touch $TMPDIR/own; " + usesTmpDir + "; " + awaits("go"))
	dir := s.awaitFile(id + ".tmpdir")
	for target, source := range map[string]string{dir + "/bound": precious, dir + "/hung": server.Dir} {
		s.check(syscall.Mount(source, target, "", syscall.MS_BIND, ""))
		t.Cleanup(func() { _ = syscall.Unmount(target, syscall.MNT_DETACH) }) // unless xce has
	}
	server.Hang(rig.Unkillable)
	s.touch("go")
	s.wantEnd(id, "")
	s.awaitGone(dir + "/own")

	// Other jobs' folders still go.
	next := s.sh(usesTmpDir)
	s.wantEnd(next, "")
	s.awaitGone(s.read(next + ".tmpdir"))
	server.Heal()
	s.Node("w1").Stop()
	s.Node("w1").StopSupervisor()
	s.want("the files in the mounts are kept", s.exists("precious/file") && s.exists(server.Export+"/file"), true)
}

func TestScriptsDoNotDependOnTmp(t *testing.T) {
	s := newSite(t)
	w1 := s.addWorker(append(s.SmallTmp(), "env", "-u", "TMPDIR"))
	rig.Fill(t, w1.Path("/tmp"))
	s = s.in(s.WithEnv("TMPDIR=/no/such/folder"))
	id := s.script("echo room >/tmp/probe 2>/dev/null || echo full; f=$(mktemp) && echo kept >$f && cat $f")
	s.want("the output", s.output(id), "full\nkept")
	s.want("the worker's state", s.ShowWorker("w1").State, model.WorkerOK)
}
