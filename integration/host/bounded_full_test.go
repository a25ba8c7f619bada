//go:build full

package host

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"xce/integration/rig"
)

// The most that a host's daemons may have, however many calls hang.
const (
	maxProcesses = 50
	maxThreads   = 300
)

func (s *site) wantBounded(host *rig.SmallHost, processes, threads int) {
	s.t.Helper()
	gotProcesses, gotThreads := len(host.Processes()), host.Threads()
	if gotProcesses > processes || gotThreads > threads {
		s.t.Errorf("the host has %d processes and %d threads, want at most %d and %d", gotProcesses, gotThreads, processes, threads)
	}
}

func (s *site) awaitOnlyDaemons(host *rig.SmallHost) {
	s.t.Helper()
	rig.Eventually(s.t, "only the agent and the supervisor to be left", func() bool { return len(host.Processes()) == 2 })
}

func TestHundredsOfHungLaunchesTakeBoundedThreadsAndProcesses(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		host := s.SmallHost(rig.Bounds{})
		s.addWorker(host.Enter(), "--slots", "210")
		arrays := s.submitHeld(s.hungLaunches(server), "--array", "1-25")
		server.Hang(how)
		s.control("release", arrays)
		rig.Eventually(s.t, "200 launches", func() bool { return s.ShowWorker("w1").Jobs == 200 })
		s.wantControl("w1")
		s.awaitAllStuck(200)
		s.wantBounded(host, maxProcesses, maxThreads)

		server.Heal()
		for _, id := range arrays {
			s.wantEnd(id, "")
		}
		s.awaitOnlyDaemons(host)
	})
}

// Each has a path of its own, so only their mount tells that the next would hang too.
func TestHungOutputFilesHoldUpNoOtherLaunchOfTheirOwner(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		s.addWorker(nil, "--slots", "50")
		array := s.Submit("--hold", "--array", "1-40", "--output", server.Dir+"/out-%a", "true")
		server.Hang(how)
		s.Must("job", "release", array)
		s.awaitAllStuck(40)
		s.wantEnd(s.Submit("true"), "")
		server.Heal()
		s.wantEnd(array, "")
	})
}

// awaitAllStuck waits until so many jobs and elements say what they are stuck on.
func (s *site) awaitAllStuck(count int) {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprint(count, " jobs to be stuck"), func() bool {
		stuck := 0
		for _, job := range s.Jobs("--expand") {
			if job.Stuck != "" {
				stuck++
			}
		}
		return stuck == count
	})
}

func TestHungLaunchesThatAreKilledAgainAndAgainStayBounded(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		host := s.SmallHost(rig.Bounds{})
		s.addWorker(host.Enter(), "--slots", "32")
		launches := s.hungLaunches(server)
		var rounds [][]string
		for range 5 {
			rounds = append(rounds, s.submitHeld(launches, "--array", "1-3"))
		}
		server.Hang(how)
		for _, arrays := range rounds {
			s.control("release", arrays)
			s.awaitAllStuck(3 * len(arrays))
			s.control("kill", arrays)
			s.AwaitIdle()
		}
		s.wantBounded(host, maxProcesses, maxThreads)
		s.wantControl("w1")

		server.Heal()
		for _, launch := range launches {
			s.wantEnd(s.Submit(launch.args...), "")
		}
		s.awaitOnlyDaemons(host)
	})
}

func TestLogsOnAHungServerFailClearlyAndLeakNothing(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		host := s.SmallHost(rig.Bounds{})
		s.addWorker(host.Enter())
		remote, local := s.Submit("--output", server.Dir+"/out", "echo", "remote"), s.Submit("echo", "local")
		s.wantEnd(remote, "")
		s.wantEnd(local, "")
		before := host.Threads()

		server.Hang(how)
		const readers = 100
		var all sync.WaitGroup
		var results [readers]rig.Result
		for i := range results {
			all.Go(func() { results[i] = s.Run("job", "logs", remote) })
		}
		all.Wait()
		for _, result := range results {
			if result.Status <= 0 || !strings.Contains(result.Stderr, server.Dir+"/out") {
				s.t.Fatalf("job logs gave %v", result)
			}
		}
		s.wantBounded(host, readers/4, before+readers*3/4)
		s.want("another job's logs", s.Must("job", "logs", local), "local")
		s.wantControl("w1")

		server.Heal()
		rig.Eventually(s.t, "the logs", func() bool { return s.Run("job", "logs", remote).Stdout == "remote\n" })
	})
}
