//go:build full

package host

import (
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

const (
	// hoards takes every pid that it can get, notes the refusal, and keeps them.
	hoards = `(while :; do sleep 600 & done) 2>$XCE_JOB_ID.refused; exec sleep 600`
	// bombs has every process fork again, and starts afresh whenever they have all given up.
	bombs = `bomb() { bomb & bomb & exec sleep 600; }; (while :; do (bomb) & wait; done) 2>>$XCE_JOB_ID.refused; exec sleep 600`
)

func TestPidsOfAHostOutlastAJobThatForksWithoutEnd(t *testing.T) {
	s := newSite(t)
	w1 := s.addSmallWorker(rig.Bounds{Mem: 1 << 30, Pids: 1000, Cores: 1}, "--slots", "8")
	before := daemons(w1)
	bystander := s.sh("echo up >up; " + awaits("go") + "; for i in $(seq 20); do sleep 0.5 & done; wait")
	s.awaitFile("up")

	id := s.sh(hoards)
	s.wantIn("the job's complaint", s.awaitFile(id+".refused"), "fork")
	s.touch("go")
	s.wantEnd(bystander, "")
	s.wantControl("w1")
	s.Must("job", "kill", id)
	s.wantEnd(id, model.Killed)
	s.want("the daemons", daemons(w1), before)
}

func TestPidsOfAHostOutlastSeveralForkBombs(t *testing.T) {
	s := newSite(t)
	w1 := s.addSmallWorker(rig.Bounds{Mem: 1 << 30, Pids: 1000, Cores: 1}, "--slots", "8")
	before := daemons(w1)
	bystander, pid := s.startIdler()

	var ids []string
	for _, command := range []string{hoards, bombs, hoards, bombs} {
		id := s.sh(command)
		rig.Eventually(t, "job "+id+" to be refused a pid", func() bool { return s.read(id+".refused") != "" || s.Job(id).State == model.Exit })
		ids = append(ids, id)
	}
	s.wantControl("w1")
	s.wantKill(bystander, pid)
	s.Must("job", "kill", "--all")
	for _, id := range ids {
		// The host kills the worst of them itself when few pids are left.
		if job := s.AwaitEnd(id); job.Reason != string(model.Killed) {
			s.wantIn("the detail of job "+id, job.Detail, "processes")
		}
	}
	s.want("the daemons", daemons(w1), before)
	s.wantEnd(s.sh("for i in $(seq 100); do sleep 1 & done; wait"), "")
}
