package model

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// PathValues holds the values that % fields in a task's file names expand to.
type PathValues struct {
	Job        JobID
	Index      int32  // -1 for a plain job, whose %a is 0
	ElementID  JobID  // 0 for a plain job, and for an element that has only a long id
	Name       string // the job's; if it is not known, %x stays as it is
	Step, Rank uint32
	Host       string // if it is not known, %h stays as it is
	HostRank   uint32 // among the step's hosts
}

// PathValues returns the values for an element's command, leaving the host unknown.
func (j *Job) PathValues(elem int32) PathValues {
	if j.Array == nil {
		return PathValues{Job: j.ID, Index: -1, Name: j.Name}
	}
	return PathValues{Job: j.ID, Index: j.Array.Index(elem), ElementID: j.ElementID(elem), Name: j.Name}
}

// slurmID is the single number by which Slurm's commands name the job or element.
func (p PathValues) slurmID() JobID {
	if p.Index < 0 {
		return p.Job
	}
	return cmp.Or(p.ElementID, p.Job*LongIDBase+JobID(p.Index))
}

// PathsAt returns the absolute paths that a task's two streams are written to.
// A stream of an attached task that has no named file has the path "".
func (l *Launch) PathsAt(values PathValues) (output, errors string) {
	output, errors = l.Patterns(values.Index >= 0, values.Step, values.Rank)
	return values.Path(l.Dir.String(), output), values.Path(l.Dir.String(), errors)
}

// Patterns returns what PathsAt expands, with the defaults filled in.
func (l *Launch) Patterns(array bool, step, rank uint32) (output, errors string) {
	if l.Attach {
		return l.Output.String(), l.Error.String()
	}
	output = cmp.Or(l.Output.String(), defaultPattern(array, step, rank))
	return output, cmp.Or(l.Error.String(), output)
}

func defaultPattern(array bool, step, rank uint32) string {
	pattern := "xce-%j"
	if array {
		pattern += "_%a"
	}
	if step > 0 {
		pattern += ".step" + strconv.Itoa(int(step))
	}
	if step > 0 || rank > 0 {
		pattern += ".%r"
	}
	return pattern + ".out"
}

// Path expands a pattern that is relative to dir.
func (p PathValues) Path(dir, pattern string) string {
	if pattern == "" {
		return ""
	}
	var path strings.Builder
	if absolute := pattern[0] == '/' || strings.HasPrefix(pattern, "%x") && strings.HasPrefix(p.Name, "/"); !absolute {
		// Not path.Join, which would resolve ".." without regard to links.
		path.WriteString(strings.TrimSuffix(dir, "/") + "/")
	}
	for {
		text, rest, _ := strings.Cut(pattern, "%")
		if path.WriteString(text); rest == "" {
			return path.String()
		}
		var width int
		var letter, field string
		switch width, letter, pattern = cutField(rest); letter {
		case "j":
			field = p.Job.String()
		case "i":
			field = p.slurmID().String()
		case "x":
			field, width = cmp.Or(p.Name, "%x"), 0
		case "a":
			field = strconv.Itoa(int(max(p.Index, 0)))
		case "r":
			field = strconv.Itoa(int(p.Rank))
		case "n":
			field = strconv.Itoa(int(p.HostRank))
		case "s":
			field = strconv.Itoa(int(max(p.Step, 1) - 1))
		case "h":
			field, width = cmp.Or(p.Host, "%h"), 0
		case "%":
			field, width = "%", 0
		}
		path.WriteString(strings.Repeat("0", max(0, width-len(field))) + field)
	}
}

// PatternForFormat1 expands %x and %i, which format 1 lacks. For an element with no element id, %i becomes its long id.
func PatternForFormat1(pattern, name string, array bool, elementID JobID) string {
	var older strings.Builder
	for {
		text, field, found := strings.Cut(pattern, "%")
		if older.WriteString(text); !found {
			return older.String()
		}
		width, letter, rest := cutField(field)
		switch digits := field[:len(field)-len(rest)-len(letter)]; {
		case letter == "x":
			older.WriteString(strings.ReplaceAll(name, "%", "%%"))
		case letter != "i":
			older.WriteString("%" + digits + letter)
		case !array:
			older.WriteString("%" + digits + "j")
		case elementID == 0:
			older.WriteString("%j%10a")
		default:
			fmt.Fprintf(&older, "%0*d", width, elementID)
		}
		pattern = rest
	}
}

// cutField reads what follows a %: a width of up to two digits, and a letter.
func cutField(text string) (width int, letter, rest string) {
	digits := min(2, len(text)-len(strings.TrimLeft(text, "0123456789")))
	width, _ = strconv.Atoi(text[:digits]) // 0 if there are none
	end := min(digits+1, len(text))
	return width, text[digits:end], text[end:]
}

// CheckPattern refuses a file name pattern that Path could not expand, or that has %x or %i, which are for front ends.
func CheckPattern(pattern string) error {
	for _, field, found := strings.Cut(pattern, "%"); found; {
		_, letter, rest := cutField(field)
		if letter == "" || !strings.Contains("jarnsh%", letter) {
			return fmt.Errorf("file name %.80q has an unknown %q; write %%j for the id, %%a for the index, %%r for the rank, %%h for the host or %%%% for a percent sign",
				pattern, fmt.Sprintf("%%%.1s", strings.TrimLeft(field, "0123456789")))
		}
		_, field, found = strings.Cut(rest, "%")
	}
	return nil
}
