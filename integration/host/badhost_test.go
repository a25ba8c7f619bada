package host

import (
	"os"
	"testing"

	"xce/fsm/model"
)

func TestAJobThatCanLaunchNowhereFailsAndDrainsNoHost(t *testing.T) {
	s := newSite(t)
	s.addWorker(nil)
	s.addWorker(nil)
	gone := s.mkdir("gone")
	ids := []string{
		s.Submit("--hold", "--chdir", gone, "true"),
		s.Submit("--hold", "--chdir", gone, "--array", "1-300", "true"),
		s.Submit("--hold", "--output", gone+"/out", "--on", "w1", "--array", "1-100", "true"),
		s.Submit("--hold", "--output", os.DevNull, "--array", "1-100", gone+"/program"),
	}
	s.check(os.Remove(gone))
	s.control("release", ids)
	s.wantIn("the detail", s.wantEnd(ids[0], model.LaunchFailed).Detail, gone)
	for _, id := range ids[1:] {
		counts := s.AwaitEnd(id).Array.Counts
		s.want("the failed elements of job "+id, counts.Failed, counts.Total)
	}
	for _, worker := range s.Workers() {
		s.want("the state of "+worker.Name, worker.State, model.WorkerOK)
		s.wantEnd(s.Submit("--on", worker.Name, "true"), "")
	}
}
