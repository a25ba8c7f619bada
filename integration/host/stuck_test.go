package host

import (
	"os"
	"syscall"
	"testing"

	"xce/fsm/model"
)

func TestALaunchStuckOnAFIFOSaysSoAndCanBeEnded(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil, "--slots", "8")
	stuckOn := func(name string, options ...string) string {
		s.check(syscall.Mkfifo(s.path(name), 0o600))
		return s.Submit(append(options, s.path(name), "sh", "-c", "touch "+name+".ran; echo hello")...)
	}
	killed, patient := stuckOn("killed", "--error"), stuckOn("patient", "--output")
	limited := stuckOn("limited", "--time", "2s", "--output")
	s.awaitStuck(killed, s.path("killed"))
	s.awaitStuck(patient, s.path("patient"))
	s.wantControl("w1")

	s.Must("job", "kill", killed)
	s.wantEnd(killed, model.Killed)
	s.wantEnd(limited, model.Timeout)
	for _, name := range []string{"killed", "limited"} { // a reader comes too late
		reader, err := os.OpenFile(s.path(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		s.check(err)
		defer reader.Close()
	}
	s.want("what came through the FIFO", s.read("patient"), "hello")
	s.want("the detail of a job that got going", s.wantEnd(patient, "").Detail, "")
	s.AwaitIdle()
	s.want("a job ran after its end", s.exists("killed.ran") || s.exists("limited.ran"), false)
}
