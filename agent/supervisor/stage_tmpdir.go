package supervisor

import (
	"context"
	"slices"
	"strings"

	"xce/agent/supervisor/scratch"
)

// makeTmpDir makes the run's private TMPDIR. The spawner decides whether the task uses it, or keeps a TMPDIR from its environment.
func (t *task) makeTmpDir(ctx context.Context) (err error) {
	if !t.process.PrivateTmpDir {
		return nil
	}
	if t.launch.TmpDir, err = t.useTmpDir(ctx); err != nil {
		return err
	}
	// Drop a TMPDIR inherited from another job, since it is removed when that job ends.
	t.launch.Env = slices.DeleteFunc(t.launch.Env, func(entry string) bool {
		dir, is := strings.CutPrefix(entry, "TMPDIR=")
		return is && scratch.IsScratchPath(dir) && !strings.HasPrefix(dir+"/", t.launch.TmpDir+"/")
	})
	return nil
}

// useTmpDir returns the run's TMPDIR, and keeps it until the task is removed.
func (t *task) useTmpDir(ctx context.Context) (string, error) {
	folder, parent := t.s.scratch.TmpDir(t.id.Run, t.user())
	t.onRemove(func() { t.s.scratch.ReleaseTmpDir(t.id.Run) })
	return folder.Await(ctx, "making a job's TMPDIR in "+parent, t.reportStuck)
}
