package supervisor

import (
	"syscall"
	"testing"

	"xce/fsm/model"
)

func TestAUsersOwnLimitsDoNotCountAgainstTheHost(t *testing.T) {
	for errno, want := range map[syscall.Errno]model.Outcome{
		syscall.EAGAIN: model.Unlaunched, syscall.EDQUOT: model.Unlaunched, syscall.EMFILE: model.HostFault,
	} {
		if got := unstarted(model.TaskID{}, blame(errno, "cannot run it")).Outcome; got != want {
			t.Errorf("%v gives outcome %d, want %d", errno, got, want)
		}
	}
}
