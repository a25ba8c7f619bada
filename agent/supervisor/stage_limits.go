package supervisor

import (
	"context"
	"fmt"
	"os"
	"slices"

	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
	"xce/agent/ulimit"
	"xce/fsm/model"
)

func checkUser(user protocol.User) error {
	if self := os.Geteuid(); self != 0 && self != int(user.UID) {
		return &spawn.Failure{Detail: fmt.Sprintf("this host's agent runs as uid %d, and cannot start a job of uid %d", self, user.UID)}
	}
	return nil
}

// chooseUlimits gives a task the limits that it brings, and the host's for the rest.
func (t *task) chooseUlimits(context.Context) error {
	t.launch.Ulimits = slices.Clone(ulimit.Inherited())
	for i, own := range t.launch.Ulimits {
		at := slices.IndexFunc(t.process.Ulimits, func(limit model.Ulimit) bool { return limit.Name == own.Name })
		// A host has no limit on locked memory for the sake of RDMA, which a login shell's would break.
		if at >= 0 && (t.process.Ulimits[at].Named || own != model.Ulimit{Name: "memlock", Soft: model.Unlimited}) {
			t.launch.Ulimits[i] = t.process.Ulimits[at]
		}
	}
	return nil
}

func (t *task) isolate(context.Context) (err error) {
	t.s.cgroupSlots <- struct{}{}
	defer func() { <-t.s.cgroupSlots }()
	if t.processes, err = t.s.host.Add(t.process); err == nil {
		t.launch.Container, t.launch.Env = t.processes.Container, t.processes.Environment(t.launch.Env)
	}
	return err
}
