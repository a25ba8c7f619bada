package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xce/agent/api"
	"xce/cli/render"
)

// addSurroundings describes a job's streams, binding, MPI and container.
func addSurroundings(page *render.Page, details *api.Details) {
	for _, entry := range details.Env {
		if dir, is := strings.CutPrefix(entry, "TMPDIR="); is && details.OwnTmpDir {
			page.Add("TMPDIR", dir)
		}
	}
	page.Add("Attached", formatFlag(details.Attached))
	if page.Add("Input", details.Input); details.EachInput {
		page.Add("Input", "from the client, for any rank")
	}
	if w := details.Terminal; w != nil {
		page.Add("Terminal", fmt.Sprintf("%d columns, %d rows", w.Cols, w.Rows))
	}
	page.Add("CPU binding", details.CPUBind)
	if b := details.Binding; b != nil {
		listed := func(kind string, list []string) string {
			return strings.TrimSuffix(kind+":"+strings.Join(list, ","), ":")
		}
		page.Add("Task binding", joinSet(
			onlyIf(b.CPU != "", "cpu="+listed(b.CPU, b.CPUList)), onlyIf(b.Mem != "", "mem="+listed(b.Mem, b.MemList)+onlyIf(b.MemPrefer, " (preferred)")),
			onlyIf(b.ThreadsPerCore > 0, fmt.Sprint("threads-per-core=", b.ThreadsPerCore)), onlyIf(b.TasksPerCore > 0, fmt.Sprint("tasks-per-core=", b.TasksPerCore)),
			onlyIf(b.Verbose, "verbose")))
	}
	page.Add("MPI", details.MPI)
	if c := details.Container; c != nil {
		page.Add("Container", c.Image, joinSet(
			onlyIf(c.Name != "", "name="+c.Name), onlyIf(c.WorkDir != "", "workdir="+c.WorkDir), onlyIf(c.ImageEnv, "image-env"),
			onlyIf(len(c.KeepEnv) > 0, "keep-env="+strings.Join(c.KeepEnv, ",")), onlyIf(c.NoHome, "no-home"), onlyIf(c.Writable, "writable"),
			onlyIf(c.RemapRoot, "remap-root"), onlyIf(c.Entrypoint, "entrypoint")))
		var mounts []string
		for _, mount := range c.Mounts {
			mounts = append(mounts, mount.Source+":"+cmp.Or(mount.Target, mount.Source)+onlyIf(mount.ReadOnly, ":ro"))
		}
		page.Add("Mounts", mounts...)
	}
}

// formatWarning writes a warning as --warn takes it, and whom it is for.
func formatWarning(w *api.Warning) string {
	if w == nil {
		return ""
	}
	name := cmp.Or(strings.TrimPrefix(unix.SignalName(syscall.Signal(w.Signal)), "SIG"), fmt.Sprint(w.Signal))
	steps := onlyIf(w.Aim.Execs, "to the steps after the command")
	if w.Aim.Step != nil {
		steps = fmt.Sprint("to step ", *w.Aim.Step)
	}
	return joinSet(name+"@"+formatLimit(&w.Before), steps, onlyIf(w.Aim.Alone, "only to each task's first process"))
}

func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// joinSet joins the parts that are not empty.
func joinSet(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}
