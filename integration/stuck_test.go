package integration

import (
	"strings"
	"syscall"
	"testing"

	"xce/fsm/model"
	"xce/integration/rig"
)

func TestStuckJobSaysWhereUntilItIsKilledAndAfterwards(t *testing.T) {
	f := newFarm(t, 1)
	f.check(syscall.Mkfifo(f.path("no-reader"), 0o600))
	id := f.Submit("--output", "no-reader", "true")
	rig.Eventually(t, "the job to be stuck", func() bool { return f.Job(id).Stuck != "" })
	wantNamed := func(commands ...[]string) {
		t.Helper()
		for _, command := range commands {
			if text := f.Must(command...); !strings.Contains(text, "stuck on w1") || !strings.Contains(text, "no-reader") {
				t.Errorf("%v should name the host and the file:\n%s", command, text)
			}
		}
	}
	wantNamed([]string{"job", "show", id}, []string{"job", "why", id}, []string{"job", "list"})
	f.Must("job", "kill", id)
	f.wantEnd(id, model.Killed)
	wantNamed([]string{"job", "show", id}, []string{"job", "why", id})
}
