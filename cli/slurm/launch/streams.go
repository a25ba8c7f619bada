package launch

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// streams says where srun's input comes from and its tasks' output goes. A file per task
// is written on the task's host, and a file for all tasks is written by srun.
type streams struct {
	input          io.Reader
	takesInput     func(rank uint32) bool // nil if only task 0 gets input
	stopWatchdog   func()                 // nil until the watchdog has started
	stdout, stderr destination
	dir            string
	appendTo       bool
	labelWidth     int // 0 for no labels
	files          map[string]*os.File
}

// destination is where srun writes a stream: a writer, or else a file whose name is a pattern in xce's syntax.
type destination struct {
	writer   io.Writer
	pattern  string
	onlyRank *uint32 // if set, other tasks' output is dropped
}

func (c *command) streams(command *api.Command, names option.FileNames, tasks int32) (*streams, error) {
	o := &c.options
	s := &streams{input: c.Stdin, dir: command.Dir, appendTo: command.Append != nil && *command.Append, files: map[string]*os.File{}}
	if o.Has("label") {
		s.labelWidth = len(strconv.Itoa(int(tasks - 1)))
	}
	route := func(name string, otherwise io.Writer) (_ destination, patternOnHost string) {
		text := cmp.Or(o.Value(name), o.Value("output"))
		pattern := names.Pattern(text)
		switch {
		case text == "" || strings.EqualFold(text, "all"):
			return destination{writer: otherwise}, ""
		case taskNumber(text, tasks) != nil:
			return destination{writer: otherwise, onlyRank: taskNumber(text, tasks)}, ""
		case !option.PerTask(pattern):
			return destination{pattern: pattern}, ""
		case o.Has("label"):
			o.fail("--label with a file for each task or host is not supported by xce; leave one out")
		}
		return destination{writer: io.Discard}, pattern
	}
	s.stdout, command.Output = route("output", c.Stdout)
	s.stderr, command.Error = route("error", c.Stderr)

	if o.err != nil {
		return nil, o.err
	}
	return s, s.routeInput(command, o, names, tasks)
}

// taskNumber parses a value of --input, --output or --error as a rank, or returns nil. As in Slurm, any other number is a file name.
func taskNumber(text string, tasks int32) *uint32 {
	if n, err := strconv.ParseUint(text, 10, 31); err == nil && int32(n) < tasks {
		return new(uint32(n))
	}
	return nil
}

func (s *streams) routeInput(command *api.Command, o *options, names option.FileNames, tasks int32) error {
	input := o.Value("input")
	onlyRank := taskNumber(input, tasks)
	switch pattern := names.Pattern(input); {
	case strings.EqualFold(input, "none"):
		s.input = strings.NewReader("")
		return nil
	case input == "" || strings.EqualFold(input, "all") || onlyRank != nil:
	case o.Has("pty"):
		return optionErrorf("--pty gives task 0 your terminal, so it cannot read a file; leave --pty or --input out")
	case strings.Contains(strings.ReplaceAll(pattern, "%%", ""), "%"):
		s.input, command.Input = strings.NewReader(""), pattern
		return nil
	default:
		file, err := os.Open(strings.ReplaceAll(pattern, "%%", "%"))
		if err != nil {
			return slurmErrorf("Could not open stdin file: %w", err)
		}
		s.input, s.files[""] = file, file
	}
	// In a batch script the input is usually /dev/null, which every task has anyway.
	if command.EachInput = tasks > 1 && !o.Has("pty") && (onlyRank == nil || *onlyRank > 0) && !isDevNull(s.input); command.EachInput {
		s.takesInput = func(rank uint32) bool { return onlyRank == nil || rank == *onlyRank }
	}
	return nil
}

func isDevNull(input io.Reader) bool {
	file, ok := input.(*os.File)
	if !ok {
		return false
	}
	own, err := file.Stat()
	null, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(own, null)
}

// writersOf returns the writers for one task.
func (s *streams) writersOf(step api.StepID, rank uint32) (stdout, stderr io.Writer, err error) {
	if stdout, err = s.open(s.stdout, step, rank); err == nil {
		stderr, err = s.open(s.stderr, step, rank)
	}
	if err == nil && s.labelWidth > 0 {
		prefix := fmt.Appendf(nil, "%*d: ", s.labelWidth, rank)
		stdout, stderr = &labelWriter{to: stdout, prefix: prefix}, &labelWriter{to: stderr, prefix: prefix}
	}
	return stdout, stderr, err
}

func (s *streams) open(to destination, step api.StepID, rank uint32) (io.Writer, error) {
	if to.onlyRank != nil && *to.onlyRank != rank {
		return io.Discard, nil
	}
	if to.writer != nil {
		return to.writer, nil
	}
	job, index, _ := strings.Cut(step.ID, "_")
	id, _ := strconv.ParseUint(job, 10, 63) // ids from the server always parse
	element, _ := strconv.ParseInt(index, 10, 32)
	path := model.PathValues{Job: model.JobID(id), Index: int32(element), Step: step.Step}.Path(s.dir, to.pattern)
	if s.files[path] == nil {
		flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
		if !s.appendTo {
			flags |= os.O_TRUNC
		}
		file, err := os.OpenFile(path, flags, 0o666)
		if err != nil {
			return nil, err
		}
		s.files[path] = file
	}
	return s.files[path], nil
}

func (s *streams) close() {
	if s.stopWatchdog != nil {
		s.stopWatchdog()
	}
	for _, file := range s.files {
		file.Close()
	}
}

// labelWriter puts a prefix before each line.
type labelWriter struct {
	to      io.Writer
	prefix  []byte
	midLine bool
}

// MidLine implements attach.LineEnder.
func (l *labelWriter) MidLine() bool { return l.midLine }

func (l *labelWriter) Write(data []byte) (int, error) {
	var out []byte
	for line := range bytes.Lines(data) {
		if !l.midLine {
			out = append(out, l.prefix...)
		}
		out, l.midLine = append(out, line...), line[len(line)-1] != '\n'
	}
	_, err := l.to.Write(out)
	return len(data), err
}
