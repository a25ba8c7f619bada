package isolate

import (
	"log"
	"time"

	"xce/agent/supervisor/procfs"
)

// tracker finds all the processes of one task, however they fork or detach. It is a v2 cgroup, a v1 freezer cgroup, or
// failing those a processTree.
type tracker interface {
	members() []int
	freeze(frozen bool)
	// kill sends SIGKILL to every process. It may miss one that is being forked.
	kill()
	empty() bool
	// cpu returns the CPU time that the cgroup has used, or 0 if that is not known.
	cpu() time.Duration
}

type unifiedTracker struct {
	cgroup
	files *fileCache
}

func (t unifiedTracker) freeze(frozen bool) {
	state := 0
	if frozen {
		state = 1
	}
	if err := t.set("cgroup.freeze", state); err != nil {
		log.Print(err)
	}
}

// A cgroup that exists but cannot be read, as for lack of a descriptor, counts as not empty.
func (t unifiedTracker) empty() bool {
	populated := procfs.Field(t.files.read(t.cgroup, "cgroup.events"), "populated ")
	return populated == "0" || populated == "" && !t.has(".")
}

func (t unifiedTracker) cpu() time.Duration {
	return time.Duration(t.files.number(t.cgroup, "cpu.stat", "usage_usec ")) * time.Microsecond
}

type freezerTracker struct{ cgroup }

func (t freezerTracker) freeze(frozen bool) {
	state := "THAWED"
	if frozen {
		state = "FROZEN"
	}
	if err := t.set("freezer.state", state); err != nil {
		log.Print(err)
	}
}

func (t freezerTracker) empty() bool {
	if t.read("freezer.state") == "" {
		return !t.has(".")
	}
	return len(t.members()) == 0
}

func (t freezerTracker) cpu() time.Duration { return 0 }
