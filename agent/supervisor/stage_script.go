package supervisor

import (
	"context"
	"os"
	"slices"

	"xce/agent/supervisor/binfmt"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/scratch"
)

// writeScript puts a task's script in a folder of its own, where only its user can
// read it. A descriptor would not do: programs such as Python's multiprocessing
// close theirs and then open the script again by name.
func (t *task) writeScript(ctx context.Context) error {
	text, user := t.process.Script, t.user()
	if text == "" {
		return nil
	}
	var parent string
	t.script, parent = t.s.scratch.WriteScript(text, user)
	dir, err := t.script.Await(ctx, "writing a job's script in "+parent, t.stuck)
	if err == nil && t.purpose == core.ForJob {
		t.launch.Args = slices.Concat(binfmt.Interpreter(text), []string{dir + scratch.TextFile}, t.launch.Args)
	}
	return err
}

func (t *task) removeScript() {
	if t.script != nil {
		t.s.scratch.Discard(t.script)
	}
}

// user returns the owner of the task's files.
func (t *task) user() protocol.User {
	if t.purpose == core.ForHook || os.Geteuid() != 0 {
		return protocol.User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	}
	return t.process.User
}
