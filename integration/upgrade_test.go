package integration

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"xce/agent/wire"
	"xce/fsm/model"
	"xce/integration/rig"
)

// install puts xce at a path as a package manager does, with its version changed
// to begin with a mark of two bytes.
func (d desk) install(path, mark string) {
	d.t.Helper()
	program, err := os.ReadFile(rig.Binary(d.t))
	d.check(err)
	const module = "\nmod\txce\t"
	at := bytes.Index(program, []byte(module)) + len(module)
	d.check(os.WriteFile(path+".data", bytes.ReplaceAll(program, []byte(module+string(program[at:at+2])), []byte(module+mark)), 0o755))
	// A file that this process has written may still be open in a child, and could not be run.
	d.check(exec.Command("cp", path+".data", path+".new").Run())
	d.check(os.Rename(path+".new", path))
}

func TestRollingUpgradeUnderLoad(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	installed := c.Dir + "/xce"
	desk{t: t}.install(installed, "vA")
	var nodes []*rig.Node
	for _, name := range []string{"c1", "c2", "c3", "w1", "w2"} {
		nodes = append(nodes, c.Add(rig.Spec{
			Name: name, Worker: name[0] == 'w', Prefix: []string{"sh", "-c", `shift; exec "$0" "$@"`, installed},
		}))
	}
	w1 := c.Node("w1")
	d := newDesk(t, c, nodes[0])
	d.Apply("settings: {trust_worker_root: true}")
	long := d.sh("echo $XCE_ATTEMPT >> long; "+untilReleased, "--rerunnable", "--on", "w1")
	d.awaitLines("long", 1)
	oldSupervisor := w1.SupervisorPID()

	// Commands come through every node. One may fail only if its agent stays away for long, and then it does nothing.
	var ids []string
	var lastStop atomic.Pointer[time.Time]
	lastStop.Store(new(time.Now()))
	stop, refused := make(chan struct{}), make(chan rig.Result, 1)
	go func() {
		defer close(refused)
		for turn := 0; ; turn++ {
			select {
			case <-stop:
				return
			default:
			}
			command := "echo " + strconv.Itoa(len(ids)+1) + " >> starts"
			stopped := *lastStop.Load()
			result := d.at(nodes[turn%len(nodes)]).Run("job", "submit", "--quiet", "--timeout", "80s", "sh", "-c", command)
			if strings.Contains(result.Stderr, "no agent is running") && time.Since(stopped) >= wire.RestartWait {
				continue
			}
			if result.Status != 0 || result.Stderr != "" {
				refused <- result
				return
			}
			ids = append(ids, strings.TrimSpace(result.Stdout))
		}
	}()
	defer func() { <-refused }()
	halt := sync.OnceFunc(func() { close(stop) })
	defer halt()

	d.install(installed, "vB")
	for i, n := range nodes {
		lastStop.Store(new(time.Now()))
		n.Stop()
		n.Start()
		n.AwaitReady()
		if i == 0 {
			rig.Eventually(t, "the versions to differ", func() bool { return strings.Contains(d.findings(), "version") })
		}
	}
	halt()
	if result, failed := <-refused; failed {
		t.Fatalf("a submit noticed the upgrade: %v", result)
	}
	d.Must(append([]string{"job", "wait"}, ids...)...)
	d.wantEachStartedOnce(len(ids))
	d.awaitFindings("")
	for _, controller := range d.Status().Controllers {
		d.want("the version of "+controller.Name, controller.Version[:2], "vB")
	}
	d.want("the version of w1", d.ShowWorker("w1").Version[:2], "vB")

	d.wantState(long, model.Runs)
	d.want("the supervisor of a running job", w1.SupervisorPID(), oldSupervisor)
	d.release()
	d.wantDone(long)
	d.wantFile("long", "1\n")
	rig.Eventually(t, "the old supervisor to give way", func() bool { return !rig.Alive(oldSupervisor) })
	d.wantDone(d.Submit("--on", "w1", "true"))
}
