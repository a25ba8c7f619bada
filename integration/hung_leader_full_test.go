//go:build full

package integration

import (
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/integration/rig"
)

// diskSite is a cluster whose first leader runs jobs too, and keeps its data on a disk of its own.
type diskSite struct {
	desk
	disk   *rig.Disk
	leader *rig.Node
	http   string
}

const shortLease = 12 * time.Second

func newDiskSite(t *testing.T, c *rig.Cluster) diskSite {
	s := diskSite{disk: c.Disk(), http: c.Address()}
	s.leader = c.Controller("c1", "--slots", "4", "--http", s.http, "--data-dir", filepath.Join(s.disk.Dir, "data"))
	s.desk = newDesk(t, c, s.leader)
	s.Apply("settings: {worker_timeout: " + shortLease.String() + "}")
	return s
}

// sleeper starts a rerunnable job.
func (s diskSite) sleeper(name, then string) (id string, pid int) {
	id = s.sh("echo $$ >"+name+"; "+then, "--rerunnable")
	s.awaitLines(name, 1)
	pid, err := strconv.Atoi(strings.TrimSpace(s.read(name)))
	s.check(err)
	return id, pid
}

func (s diskSite) awaitPage(path string, status int, words string) {
	s.t.Helper()
	client := http.Client{Timeout: rig.Patience}
	rig.Eventually(s.t, path+" to say "+words, func() bool {
		reply, err := client.Get("http://" + s.http + path)
		s.check(err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		return err == nil && reply.StatusCode == status && strings.Contains(string(body), words)
	})
}

func (s diskSite) wantUnharmed(id string, pid int, since time.Time) {
	s.t.Helper()
	rig.Eventually(s.t, "a lease to pass", func() bool { return time.Since(since) > shortLease+2*time.Second })
	if job := s.Job(id); job.State != model.Runs || job.Attempt != 1 || !rig.Alive(pid) {
		s.t.Errorf("the job that was left alone is %s, in attempt %d, and its process lives: %v", job.State, job.Attempt, rig.Alive(pid))
	}
}

func TestLeaderThatCannotWriteIsReplacedAndRejoins(t *testing.T) {
	t.Parallel()
	freeze := func(s diskSite) func() { s.disk.Freeze(); return s.disk.Thaw }
	for name, fault := range map[string]struct {
		inflict func(diskSite) (heal func())
		idle    bool
		cause   string
	}{
		"hung and idle":     {freeze, true, "the disk hangs"},
		"hung with a write": {freeze, false, "the disk hangs"},
		"full and idle":     {func(s diskSite) func() { return rig.Fill(s.t, s.disk.Dir) }, true, "no space left"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := rig.New(t)
			s := newDiskSite(t, c)
			defer s.disk.Thaw()
			c2 := c.Controller("c2")
			c.Controller("c3")
			rig.Eventually(t, "c1 to lead", func() bool {
				if leader := c.Leader(); leader.Name != "c1" { // a starved machine may have held an election
					leader.Restart()
					return false
				}
				return true
			})
			killed, killedPID := s.sleeper("killed", "exec sleep 600")
			kept, keptPID := s.sleeper("kept", "exec sleep 600")

			heal, began := fault.inflict(s), time.Now()
			if fault.idle {
				rig.Eventually(t, "another to lead", func() bool { return c2.Status().Leader != "c1" })
			}
			s.Submit("--hold", "--name", "once", "--timeout", "80s", "true")
			t.Logf("a submit was answered after %v", time.Since(began))
			s.want("the leader is c1", s.Status().Leader == "c1", false)
			s.Must("job", "kill", killed)
			rig.Eventually(t, "the job to die", func() bool { return !rig.Alive(killedPID) })
			s.awaitPage("/healthz", http.StatusServiceUnavailable, fault.cause)
			s.awaitPage("/metrics", http.StatusOK, "xce_raft_writable 0")
			if got := s.Run("cluster", "check"); got.Status != 1 || !strings.Contains(got.Stdout, fault.cause) {
				t.Errorf("the check gave %v", got)
			}
			s.wantUnharmed(kept, keptPID, began)

			heal()
			s.awaitPage("/healthz", http.StatusOK, "ok")
			s.Must("cluster", "wait", "--controllers", "3", "--workers", "1")
			s.awaitFindings("")
			s.want("the jobs that one submit made", len(s.Jobs("--name", "once")), 1)
		})
	}
}

func TestLoneControllerWithAHungDiskSaysSoAndKeepsItsJobs(t *testing.T) {
	t.Parallel()
	s := newDiskSite(t, rig.New(t))
	defer s.disk.Thaw()
	kept, keptPID := s.sleeper("kept", "exec sleep 600")
	ending, endingPID := s.sleeper("ending", untilReleased)

	s.disk.Freeze()
	began := time.Now()
	s.release() // its worker now has news that cannot be logged
	rig.Eventually(t, "the job to end", func() bool { return !rig.Alive(endingPID) })
	const cause = "c1 cannot write its log: the disk hangs"
	s.awaitPage("/healthz", http.StatusServiceUnavailable, cause)
	if got := s.Refused(3, cause, "job", "submit", "--name", "refused", "true"); strings.Contains(got.Stderr, "unknown") {
		t.Errorf("a submit that was not logged gave %v", got)
	}
	s.Refused(1, "c1 leads, but it cannot write its log", "cluster", "wait", "--timeout", "5s")
	if got := s.Run("cluster", "check"); got.Status != 1 || !strings.Contains(got.Stdout, "the disk hangs") {
		t.Errorf("the check gave %v", got)
	}
	s.wantUnharmed(kept, keptPID, began)

	s.disk.Thaw()
	s.awaitPage("/healthz", http.StatusOK, "ok")
	s.wantDone(s.Submit("true"), ending)
	s.want("the jobs of the refused submit", len(s.Jobs("--all", "--name", "refused")), 0)
}
