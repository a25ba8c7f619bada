//go:build full

package host

import (
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

// alone notes each start of a job, and whether another attempt still has a process.
const alone = `exec 9>>$XCE_JOB_ID.lock; flock -n 9 || echo overlap >>$XCE_JOB_ID.starts; echo $XCE_ATTEMPT@$XCE_HOST >>$XCE_JOB_ID.starts; `

// submitLargeScripts submits more than any buffer on the way to the disk would hold.
func (s *site) submitLargeScripts() (ids []string) {
	for range 6 {
		ids = append(ids, s.script(alone+"exit\n"+strings.Repeat("# padding\n", 50_000)))
	}
	return ids
}

// wantEachRanOnce expects jobs to be DONE, with no attempt lost.
func (s *site) wantEachRanOnce(ids []string) {
	s.t.Helper()
	for _, id := range ids {
		job := s.wantEnd(id, "")
		s.want("the starts of job "+id, s.read(id+".starts"), "1@"+strings.Join(job.Hosts, ","))
	}
}

func TestAHungDataDiskStopsNoKillOrTimeLimit(t *testing.T) {
	s := newSite(t)
	disk := s.Disk()
	s.addWorker(nil, "--data-dir", disk.Dir+"/data", "--slots", "12")
	killed, pid := s.startIdler()
	finishing := s.sh("echo up >up; " + awaits("go") + "; exit 7")
	s.awaitFile("up")
	limited, limitedPID := s.startIdler("--time", "1h")

	disk.Freeze()
	scripts := s.submitLargeScripts()
	s.wantKill(killed, pid)
	s.Must("job", "modify", limited, "--time", "2s")
	s.wantEnd(limited, model.Timeout)
	s.want("a process lives past its limit", rig.Alive(limitedPID), false)
	s.touch("go")
	s.want("the exit code", *s.wantEnd(finishing, model.Failed).ExitCode, int32(7))

	s.awaitOutOfService("w1", "data directory")
	s.addWorker(nil)
	s.wantEachRanOnce(scripts)
	waiting := s.sh(alone, "--on", "w1")
	s.wantEnd(s.Submit("true"), "")
	s.want("a job for the hung host", s.Job(waiting).State, model.Pend)

	disk.Thaw()
	s.wantEachRanOnce(append(scripts, waiting))
	s.wantControl("w1")
}

func TestAHungDataDiskLetsNoJobRunTwiceAtOnce(t *testing.T) {
	s := newSite(t)
	disk := s.Disk()
	w1 := s.addWorker(nil, "--data-dir", disk.Dir+"/data", "--slots", "12")
	s.Apply("settings: {worker_timeout: 8s}") // which is the lease too
	id := s.sh(alone+`[ $XCE_HOST = w2 ] || { trap "" TERM; `+idles+`; }`, "--rerunnable")
	s.awaitFile(id + ".pid")

	disk.Freeze()
	for _, script := range s.submitLargeScripts() {
		rig.Eventually(t, "job "+script+" to be placed or kept off", func() bool {
			return s.Job(script).State != model.Pend || s.ShowWorker("w1").State != model.WorkerOK
		})
	}
	w1.Pause() // as if the host were cut off
	s.addWorker(nil)
	s.wantEnd(id, "")
	if starts := strings.Fields(s.read(id + ".starts")); slices.Contains(starts, "overlap") || len(starts) != 2 {
		t.Errorf("the job's starts are %q", starts)
	}
	s.Apply("settings: {worker_timeout: 5m}")
	w1.Unpause()
	disk.Thaw()
	s.wantControl("w1")
}

func TestAnIdleHostNoticesItsHungDisk(t *testing.T) {
	s := newSite(t)
	disk := s.Disk()
	s.addWorker(nil, "--data-dir", disk.Dir+"/data")
	disk.Freeze()
	s.awaitOutOfService("w1", "data directory")
	disk.Thaw()
	s.AwaitWorker("w1", model.WorkerOK)
	s.wantControl("w1")
}

func TestAHostWhoseScratchDiskFailsCostsNoJobAnythingAndReturns(t *testing.T) {
	t.Parallel()
	for name, inflict := range map[string]func(*testing.T, *rig.Disk) (heal func()){
		"hung": func(_ *testing.T, disk *rig.Disk) func() { disk.Freeze(); return disk.Thaw },
		"full": func(t *testing.T, disk *rig.Disk) func() { return rig.Fill(t, disk.Dir) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s = s.in(s.WithEnv("TMPDIR="))
			disk := s.Disk()
			s.addWorker(nil, "--scratch-dir", disk.Dir)
			killed := s.sh(usesTmpDir + "; " + idles)
			dir := s.awaitFile(killed + ".tmpdir")

			heal := inflict(t, disk)
			ids := []string{s.sh(alone + usesTmpDir), s.script(alone + usesTmpDir)}
			s.awaitOutOfService("w1", disk.Dir)
			s.addWorker(nil)
			s.wantEachRanOnce(ids)
			s.Must("job", "kill", killed)
			s.wantEnd(killed, model.Killed)

			heal()
			s.awaitGone(dir)
			s.wantEachRanOnce([]string{s.sh(alone+usesTmpDir, "--on", "w1")})
			s.AwaitWorker("w1", model.WorkerOK)
		})
	}
}
