package scratch

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"xce/agent/supervisor/protocol"
	"xce/node/fsutil"
)

// LargeScript is the size above which a script is written to a disk if possible, and not to /run, which is in memory.
const LargeScript = 64 << 10

// TextFile is the name, with a slash, of the file in a directory from WriteScript or WriteText.
const TextFile = "/script"

// WriteScript starts making a directory whose TextFile is a script. It also returns the parent directory that it tries
// first.
func (m *Manager) WriteScript(text string, user protocol.User) (*Folder, string) {
	parents := m.scriptDirs()
	if len(text) > LargeScript || m.noExec { // on a noexec mount, a script could not run itself again by its path
		slices.Reverse(parents)
	}
	return m.writeText(parents, "script", text, user), parents[0]
}

// WriteText starts making a directory whose TextFile holds text. what describes the text in errors.
func (m *Manager) WriteText(what, text string, user protocol.User) *Folder {
	return m.writeText(m.scriptDirs(), what, text, user)
}

// writeText tries each of parents in turn.
func (m *Manager) writeText(parents []string, what, text string, user protocol.User) *Folder {
	return m.scriptDisk.createInBackground(func() (dir string, err error) {
		for _, parent := range parents {
			dir = m.NewName(parent)
			if err = createTextFile(dir, text, user); err == nil {
				return dir, nil
			}
			err = fmt.Errorf("cannot write a job's %s in %s: %w", what, parent, fsutil.Errno(err))
		}
		return "", err
	})
}

func createTextFile(dir, text string, user protocol.User) error {
	if err := os.Mkdir(dir, 0o711); err != nil {
		return err
	}
	err := os.WriteFile(dir+TextFile, []byte(text), 0o500)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir+TextFile, int(user.UID), int(user.GID))
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	return nil
}
