package host

import (
	"regexp"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestALostJobKeepsTheExitCodeThatCameLate(t *testing.T) {
	t.Parallel()
	t.Run("its agent was down", func(t *testing.T) { testLateExit(t, (*rig.Node).Kill, (*rig.Node).Start) })
	// This agent may hear of the loss before it hears of the exit.
	t.Run("its agent was paused", func(t *testing.T) { testLateExit(t, (*rig.Node).Pause, (*rig.Node).Unpause) })
}

func testLateExit(t *testing.T, cutOff, reconnect func(*rig.Node)) {
	s := newSite(t)
	w1 := s.addWorker(nil)
	id := s.sh("echo $$ >pid; " + awaits("go") + "; exit 93")
	dependent := s.Submit("--after", "ok:"+id, "true")
	pid := s.awaitPID("pid")

	cutOff(w1)
	s.touch("go")
	rig.Eventually(t, "the job to exit", func() bool { return !rig.Alive(pid) })
	s.Apply("settings: {worker_timeout: 1s}")
	s.wantEnd(id, model.HostLost)
	s.Apply("settings: {worker_timeout: 5m}")
	reconnect(w1)

	rig.Eventually(t, "the late exit code", func() bool { code := s.Job(id).ExitCode; return code != nil && *code == 93 })
	s.wantEnd(id, model.HostLost)
	s.wantEnd(dependent, model.Unsatisfied)
	if page := s.Must("job", "show", id); !regexp.MustCompile(`(?i)exit.*\b93\b`).MatchString(page) {
		t.Errorf("job show says:\n%s", page)
	}
}
