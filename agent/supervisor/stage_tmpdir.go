package supervisor

import (
	"context"
	"slices"
	"strings"

	"xce/agent/supervisor/scratch"
)

// makeTmpDir offers a task its run's private TMPDIR. The spawner decides whether an inherited one is kept.
func (t *task) makeTmpDir(ctx context.Context) (err error) {
	if !t.process.TmpDir {
		return nil
	}
	if t.launch.TmpDir, err = t.useTmpDir(ctx); err != nil {
		return err
	}
	// Another job's would be removed under it.
	t.launch.Env = slices.DeleteFunc(t.launch.Env, func(entry string) bool {
		dir, is := strings.CutPrefix(entry, "TMPDIR=")
		return is && scratch.Contains(dir) && !strings.HasPrefix(dir+"/", t.launch.TmpDir+"/")
	})
	return nil
}

// useTmpDir returns the run's TMPDIR, and counts the task once among its users.
func (t *task) useTmpDir(ctx context.Context) (string, error) {
	var parent string
	if t.tmpDir == nil {
		t.tmpDir, parent = t.s.scratch.TmpDir(t.id.Run, t.user())
	}
	return t.tmpDir.Await(ctx, "making a job's TMPDIR in "+parent, t.stuck)
}

func (t *task) releaseTmpDir() {
	if t.tmpDir != nil {
		t.s.scratch.ReleaseTmpDir(t.id.Run)
	}
}
