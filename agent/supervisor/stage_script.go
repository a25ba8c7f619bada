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
// read it. A path under /proc/self/fd would not do: programs such as Python's multiprocessing
// close their descriptors and then open the script again by name.
func (t *task) writeScript(ctx context.Context) error {
	text, user := t.process.Script, t.user()
	if text == "" {
		return nil
	}
	folder, parent := t.s.scratch.WriteScript(text, user)
	t.onRemove(func() { t.s.scratch.Discard(folder) })
	dir, err := folder.Await(ctx, "writing a job's script in "+parent, t.reportStuck)
	if err == nil && t.purpose == core.ForJob {
		t.folders = append(t.folders, dir)
		t.launch.Args = slices.Concat(binfmt.Interpreter(text), []string{dir + scratch.TextFile}, t.launch.Args)
	}
	return err
}

// user returns the owner of the task's files.
func (t *task) user() protocol.User {
	if t.purpose == core.ForHook || os.Geteuid() != 0 {
		return protocol.User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	}
	return t.process.User
}
