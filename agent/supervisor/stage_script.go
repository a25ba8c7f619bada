package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/spawn"
)

// largeScript is the size above which a script goes to a disk first, and not to /run, which is memory.
const largeScript = 64 << 10

// writeScript puts a task's script in a folder of its own, where only its user can
// read it. A descriptor would not do: programs such as Python's multiprocessing
// close theirs and then open the script again by name.
func (t *task) writeScript(ctx context.Context) error {
	text, user := t.process.Script, t.user()
	if text == "" {
		return nil
	}
	places := t.s.scratch.scriptPlaces()
	if len(text) > largeScript || t.s.scratch.noExec { // there a script could not run itself again
		slices.Reverse(places)
	}
	t.script = t.s.scratch.writeText(places, "script", text, user)
	dir, err := t.script.await(ctx, "writing a job's script in "+places[0], t.stuck)
	if err == nil && t.purpose == core.ForJob {
		t.launch.Args = slices.Concat(spawn.Interpreter(text), []string{dir + scriptName}, t.launch.Args)
	}
	return err
}

const scriptName = "/script"

// writeText begins to make a folder, in the first place that will do, whose scriptName holds a text. What names that in errors.
func (s *scratch) writeText(places []string, what, text string, user protocol.User) *folder {
	return s.scripts.make(func() (dir string, err error) {
		for _, place := range places {
			dir = s.newName(place)
			if err = createScript(dir, text, user); err == nil {
				return dir, nil
			}
			err = fmt.Errorf("cannot write a job's %s in %s: %w", what, place, cause(err))
		}
		return "", err
	})
}

func createScript(dir, text string, user protocol.User) error {
	if err := os.Mkdir(dir, 0o711); err != nil {
		return err
	}
	err := os.WriteFile(dir+scriptName, []byte(text), 0o500)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir+scriptName, int(user.UID), int(user.GID))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}

func (t *task) removeScript() {
	if t.script != nil {
		t.s.scratch.discard(t.script)
	}
}

// user returns whose the task's files are.
func (t *task) user() protocol.User {
	if t.purpose == core.ForHook || os.Geteuid() != 0 {
		return protocol.User{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}
	}
	return t.process.User
}
