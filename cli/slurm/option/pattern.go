package option

import (
	"os"
	"strings"

	"xce/cli/compat"
	"xce/fsm/model"
)

// FileNames holds the values that are needed to translate a Slurm file name pattern to xce's.
type FileNames struct {
	JobName string
	Array   bool
	Batch   bool // the file is the batch script's, and not a step's
	// ElementID is the SLURM_JOB_ID of the array element in which a step runs, or 0; see api.Job.ElementID.
	ElementID uint64
}

// Pattern translates a file name. A field that Slurm does not know stays as it is.
func (n FileNames) Pattern(text string) string {
	literal := strings.NewReplacer("%", "%%").Replace
	switch {
	case strings.EqualFold(text, "none"):
		return os.DevNull
	case strings.Contains(text, `\`):
		return literal(strings.ReplaceAll(text, `\`, ""))
	}
	var out strings.Builder
	for {
		before, field, found := strings.Cut(text, "%")
		if out.WriteString(before); !found {
			return out.String()
		}
		rest := strings.TrimLeft(field, "0123456789")
		width := strings.TrimLeft(field[:len(field)-len(rest)], "0")
		if len(width) > 1 {
			width = "10" // the most that Slurm pads to
		}
		job, index, step := "%"+width+"j", "4294967294", "%"+width+"s" // 4294967294 is Slurm's %a outside an array
		if n.Array {
			job, index = "%"+width+"i", "%"+width+"a"
		}
		jobStep, name := job, "%x"
		if n.Batch {
			step = "batch"
		} else {
			job, name = model.PatternForFormat1(job, "", n.Array, model.JobID(n.ElementID)), literal(n.JobName)
			jobStep = job + ".%s"
		}
		replacement, known := map[string]string{
			"%": "%%", "j": job, "J": jobStep, "A": "%" + width + "j", "a": index, "s": step,
			"t": "%" + width + "r", "n": "%" + width + "n", "N": "%h", "x": name, "u": literal(compat.CurrentUser()),
		}[rest[:min(1, len(rest))]]
		if text = field; known {
			text = rest[1:]
		} else {
			replacement = "%%"
		}
		out.WriteString(replacement)
	}
}

// PerTask reports whether a pattern of xce's names different files for a step's tasks.
func PerTask(pattern string) bool {
	for _, field := range strings.Split(strings.ReplaceAll(pattern, "%%", ""), "%")[1:] {
		if letter := strings.TrimLeft(field, "0123456789"); letter != "" && strings.Contains("rnh", letter[:1]) {
			return true
		}
	}
	return false
}
