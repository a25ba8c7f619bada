//go:build full

package host

import (
	"os"
	"slices"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// underEachHang runs a test with a file server, for each way that it can hang.
func underEachHang(t *testing.T, test func(s *site, server *rig.FileServer, how rig.Hang)) {
	t.Parallel()
	for _, how := range []rig.Hang{rig.Killable, rig.Unkillable} {
		t.Run(how.String(), func(t *testing.T) {
			s := newSite(t)
			test(s, s.FileServer(), how)
		})
	}
}

// hungLaunch is the arguments of a job whose launch needs the server, and the path that it gets stuck on.
type hungLaunch struct {
	args []string
	path string
}

// hungLaunches has one for each way in which a launch can need a server.
func (s *site) hungLaunches(server *rig.FileServer) []hungLaunch {
	rig.WriteProgram(s.t, server.Export+"/program", []byte("#!/bin/sh\n"))
	rig.WriteProgram(s.t, s.path("interpreted"), []byte("#!"+server.Dir+"/program\n"))
	server.LinkedProgram(s.path("linked"))
	s.mkdir(server.Export + "/home")
	s.check(os.Symlink(server.Dir, s.path("link")))
	quiet := func(args ...string) []string { return append([]string{"--output", os.DevNull}, args...) }
	return []hungLaunch{
		{quiet("--chdir", server.Dir+"/home", "true"), server.Dir + "/home"},
		{quiet(server.Dir + "/program"), server.Dir + "/program"},
		{quiet(s.path("linked")), server.Dir + "/loader"},
		{quiet(s.path("interpreted")), server.Dir + "/program"},
		{quiet("--env", "PATH="+server.Dir+":/bin", "true"), server.Dir + "/true"},
		{[]string{"--output", server.Dir + "/out-%j-%a", "true"}, server.Dir + "/out-"},
		{[]string{"--output", s.path("link/out-%j-%a"), "true"}, s.path("link/out-")},
		{quiet(s.path("link/program")), s.path("link/program")},
	}
}

// submitHeld submits each launch while the server answers, since the command looks at paths too.
func (s *site) submitHeld(launches []hungLaunch, options ...string) (ids []string) {
	for _, launch := range launches {
		ids = append(ids, s.Submit(append(append([]string{"--hold"}, options...), launch.args...)...))
	}
	return ids
}

func TestOnlyTheJobsThatNeedAHungServerWait(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		s.addWorker(nil, "--slots", "32")
		launches := s.hungLaunches(server)
		patient, killed, limited := s.submitHeld(launches), s.submitHeld(launches), s.submitHeld(launches, "--time", "2s")
		earlier, pid := s.startIdler()

		server.Hang(how)
		s.control("release", patient)
		for i, id := range patient {
			s.awaitStuck(id, launches[i].path)
		}
		s.control("release", append(killed, limited...))
		s.wantKill(earlier, pid)
		s.wantControl("w1")
		s.control("kill", killed)
		for i := range launches {
			s.wantEnd(killed[i], model.Killed)
			s.wantEnd(limited[i], model.Timeout)
		}
		s.want("the worker's state", s.ShowWorker("w1").State, model.WorkerOK)

		server.Heal()
		for _, id := range patient {
			s.want("the attempt of job "+id, s.wantEnd(id, "").Attempt, int32(1))
		}
		s.AwaitIdle()
	})
}

func TestAnInheritedTmpDirOnAHungServerHoldsUpOnlyItsJob(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		s.addWorker(nil)
		s.mkdir(server.Export + "/tmp")
		id := s.WithEnv("TMPDIR="+server.Dir+"/tmp").Submit("--hold", "printenv", "TMPDIR")
		server.Hang(how)
		s.Must("job", "release", id)
		s.awaitStuck(id, server.Dir+"/tmp")
		s.wantControl("w1")
		server.Heal()
		s.want("the job's TMPDIR", s.output(id), server.Dir+"/tmp")
	})
}

// startStuck starts a job whose launch hangs, and which notes it if it ever runs.
func (s *site) startStuck(server *rig.FileServer, options ...string) string {
	s.t.Helper()
	id := s.sh(alone, append(options, "--output", server.Dir+"/%j")...)
	s.awaitStuck(id, server.Dir)
	return id
}

func TestAHungLaunchObeysControlsAcrossARestart(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		w1 := s.addWorker(nil, "--slots", "8")
		server.Hang(how)
		patient, killed := s.startStuck(server), s.startStuck(server)
		w1.Stop()
		w1.Start()
		s.wantControl("w1")
		s.awaitStuck(patient, server.Dir)
		s.Must("job", "kill", killed)
		s.wantEnd(killed, model.Killed)

		server.Heal()
		s.wantEachRanOnce([]string{patient})
		s.want("the starts of the killed job", s.read(killed+".starts"), "")
	})
}

func TestAHungLaunchThatWasGivenUpNeverRuns(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		host := s.SmallHost(rig.Bounds{})
		w1 := s.addWorker(host.Enter())
		server.Hang(how)
		orphaned := s.startStuck(server)
		s.check(syscall.Kill(w1.SupervisorPID(), syscall.SIGKILL))
		s.wantEnd(orphaned, model.HostLost)
		s.wantControl("w1")

		s.Apply("settings: {worker_timeout: 8s}") // which is the lease too
		moved := s.startStuck(server, "--rerunnable")
		w1.Pause()
		s.addWorker(nil)
		rig.Eventually(s.t, "the job to move", func() bool { return slices.Equal(s.Job(moved).Hosts, []string{"w2"}) })
		s.Apply("settings: {worker_timeout: 5m}")

		server.Heal()
		s.wantEnd(moved, "")
		s.awaitOnlyDaemons(host)
		s.want("the starts of the job whose supervisor died", s.read(orphaned+".starts"), "")
		s.want("the starts of the job that moved", s.read(moved+".starts"), "2@w2")
	})
}

func TestAServerThatHangsUnderRunningJobsStopsNoOther(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		s.addWorker(nil, "--slots", "8")
		chatter := "echo first; echo $XCE_JOB_ID >$0.id; " + awaits("go") + "; echo writing >$0.writing; echo second"
		results := map[string]chan rig.Result{"patient": make(chan rig.Result, 1), "killed": make(chan rig.Result, 1)}
		for name, result := range results {
			go func() { result <- s.Run("job", "run", "--output", server.Dir+"/"+name, "sh", "-c", chatter, name) }()
			s.awaitFile(server.Export + "/" + name)
		}
		killed := s.awaitFile("killed.id")

		server.Hang(how)
		s.touch("go")
		s.awaitFile("patient.writing")
		s.awaitFile("killed.writing")
		s.Must("job", "kill", killed) // closing its file may have to wait for the server
		s.wantControl("w1")
		s.want("the output of another job run", s.Must("job", "run", "echo", "hello"), "hello")

		server.Heal()
		s.wantEnd(killed, model.Killed)
		<-results["killed"]
		s.want("the status of job run", (<-results["patient"]).Status, 0)
		s.want("the output file", s.read(server.Export+"/patient"), "first\nsecond")
	})
}

func TestAJobThatCannotBeKilledSaysSoAndKeepsItsSlot(t *testing.T) {
	s := newSite(t)
	server := s.FileServer()
	s.addWorker(nil)
	server.Hang(rig.Unkillable)
	id := s.sh("echo $$ >pid; exec cat " + server.Dir + "/file")
	pid := s.awaitFile("pid")
	rig.Eventually(t, "the job to wait for the server", func() bool { return s.read("/proc/"+pid+"/wchan") == "request_wait_answer" })
	s.Must("job", "kill", id)
	s.awaitStuck(id, "SIGKILL")
	s.wantControl("w1")
	s.want("the slots in use", s.ShowWorker("w1").Resources[model.Slots].Used, int64(1))
	server.Heal()
	s.wantEnd(id, model.Killed)
}

func TestHooksOnAHungServerFailAtTheirTimeLimit(t *testing.T) {
	underEachHang(t, func(s *site, server *rig.FileServer, how rig.Hang) {
		hook := server.Dir + "/hook"
		rig.WriteProgram(s.t, server.Export+"/hook", []byte("#!/bin/sh\n"))
		s.addWorker(nil, "--prolog", hook, "--hook-timeout", "5s")
		s.addWorker(nil, "--health-check", hook, "--health-timeout", "5s", "--health-interval", "0.2s")
		first, firstPID := s.startIdler("--on", "w1")
		second, secondPID := s.startIdler("--on", "w2")

		server.Hang(how)
		waiting := s.sh(alone, "--on", "w1")
		s.wantKill(first, firstPID)
		s.wantKill(second, secondPID)
		s.wantIn("the reason of w1", s.AwaitWorker("w1", model.Drained).Reason, "prolog")
		s.wantIn("the reason of w2", s.AwaitWorker("w2", model.Drained).Reason, "health check")

		server.Heal()
		s.AwaitWorker("w2", model.WorkerOK)
		s.Must("worker", "resume", "w1")
		s.wantEachRanOnce([]string{waiting})
	})
}

func TestAJobRunsInAMountThatOnlyItsOwnerMayEnter(t *testing.T) {
	s := newSite(t)
	server := s.PrivateFileServer(nobodyUID)
	s.addWorker(nil)
	if _, err := os.Stat(server.Dir + "/file"); !os.IsPermission(err) {
		t.Fatalf("root may enter the mount: %v", err)
	}
	rig.WriteProgram(t, server.Export+"/program", []byte("#!/bin/sh\npwd\n"))
	owner := s.WithUser(nobodyUID).WithShell("cd " + server.Dir)
	id := owner.Submit("./program")
	s.wantEnd(id, "")
	s.want("the output", owner.Must("job", "logs", id), server.Dir)
	s.want("the output of job run", owner.Must("job", "run", "--error", "errors", "./program"), server.Dir)
	s.wantEnd(s.as(daemonUID).Submit("--output", server.Dir+"/foreign", "true"), model.LaunchFailed)
}
