package model

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// The formats. Each adds fields and commands to the one before, and a node that
// reads one reads all that are earlier. A field that came after the first has a
// tag that says in which, as in format:"2", and is not written while it is empty.
const (
	Format1 uint8 = iota + 1
	Format2       // governing the host: memory, ulimits, cores, GPUs, MPI and containers

	NewestFormat = Format2
)

// FormatOf returns the format that it takes to read a value: the latest among its
// fields that are set. It is slow, and meant for when some reader is known to be old.
func FormatOf(value any) uint8 { return formatOf(reflect.ValueOf(value)) }

func formatOf(v reflect.Value) uint8 {
	format := Format1
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return formatOf(v.Elem())
	case reflect.Slice, reflect.Array:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			break
		}
		for i := range v.Len() {
			format = max(format, formatOf(v.Index(i)))
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			format = max(format, formatOf(value))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous) && !isEmpty(value) {
				format = max(format, FieldFormat(field), formatOf(value))
			}
		}
	}
	return format
}

func isEmpty(v reflect.Value) bool {
	return v.IsZero() || (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0
}

// FieldFormat returns the format that a field's tag names, or else the first.
func FieldFormat(field reflect.StructField) uint8 {
	format, _ := strconv.ParseUint(field.Tag.Get("format"), 10, 8) // a test checks the tags
	return max(uint8(format), Format1)
}

// SharedTmpDir is the variable that stands in for a private TMPDIR, which the first format lacks. Scripts count on one.
const SharedTmpDir = "TMPDIR=/tmp"

// SetsTmpDir reports whether an entry of an environment gives TMPDIR a value.
func SetsTmpDir(entry string) bool {
	return strings.HasPrefix(entry, "TMPDIR=") || strings.HasPrefix(entry, "TMPDIR:=")
}

// For returns the launch without what a reader of a format does not know and nobody asked for by name.
func (l *Launch) For(format uint8) *Launch {
	if format >= Format2 || l == nil {
		return l
	}
	older := *l
	older.Ulimits, older.OwnTmpDir = UlimitsText(l.namedUlimits()), false
	if older.EachInput = false; older.MPI == MPINone {
		older.MPI = MPIAuto
	}
	if !l.Binding.Named() {
		older.Binding = nil
	}
	if env := l.Env.String(); env != "" && !slices.ContainsFunc(strings.Split(env, "\x00"), SetsTmpDir) {
		older.Env = TextOf(env + "\x00" + SharedTmpDir)
	}
	return &older
}

// WithNamesForFormat1 returns the launch with the names of its files, and an element's id, as the first format can take them.
func (l *Launch) WithNamesForFormat1(name string, array bool, elementID JobID) *Launch {
	older := *l
	older.Output = TextOf(PatternForFormat1(l.Output.String(), name, array, elementID))
	older.Error = TextOf(PatternForFormat1(l.Error.String(), name, array, elementID))
	if elementID != 0 && strings.Contains(l.Env.String(), "SLURM_JOB_ID:=") {
		return older.With([]string{"SLURM_JOB_ID:=" + elementID.String(), "SLURM_JOBID:=" + elementID.String()})
	}
	return &older
}

// For returns the spec as a controller of a format can take it. In the first, a job has its front end's variables in its environment.
func (s Spec) For(format uint8) Spec {
	if format >= Format2 || s.Launch == nil {
		return s
	}
	if s.MemBasis = ""; s.Frontend != "" {
		given := SlurmVariablesIn(strings.SplitSeq(s.Launch.Env.String(), "\x00"))
		s.Launch, s.Frontend = s.Launch.With(s.Frontend.Variables(s.Request, s.Array, given)), ""
	}
	s.Launch, s.Request = s.Launch.For(format).WithNamesForFormat1(s.Name, s.Array != nil, 0), s.Request.For(format)
	return s
}

// RunsOn reports whether a host of a format can do all that the launch asks for by name.
func (l *Launch) RunsOn(format uint8) bool { return format >= Format2 || l.NewFeature() == "" }

// NewFeature says, as in "run containers", what the launch asks for that the first format lacks, if anything.
func (l *Launch) NewFeature() string {
	switch {
	case l.Container != nil:
		return "run containers"
	case l.MPI != MPIAuto && l.MPI != MPINone:
		return "serve MPI"
	case l.Input.String() != "":
		return "read input from a file"
	case l.Binding.Named():
		return "bind tasks"
	case len(l.namedUlimits()) > 0:
		return "set ulimits"
	}
	return ""
}

// Named reports whether a binding asks for more than a host that binds nothing does anyway.
func (b *Binding) Named() bool {
	return b != nil && (b.Confine != ConfineByDefault || !slices.Contains([]string{"", "none", "auto", "fit"}, b.CPU) ||
		b.Mem != "" && b.Mem != "none" || b.ThreadsPerCore > 0 || b.TasksPerCore > 0 || b.Verbose)
}

func (l *Launch) namedUlimits() []Ulimit {
	return slices.DeleteFunc(UlimitsOf(l.Ulimits), func(limit Ulimit) bool { return !limit.Named })
}

// For returns the offer as a reader of a format can take it. In the first, a failed
// health check is the one thing that stops placements and then ends by itself, so a fault goes as that.
func (o Offer) For(format uint8) Offer {
	if format < Format2 {
		o.Format, o.Fault, o.HealthError = 0, "", cmp.Or(o.HealthError, o.Fault)
		o.Topology, o.Containers, o.LostGPUs, o.SupervisorSilent = Topology{}, false, nil, false
	}
	return o
}

// StatusesFor returns the statuses as a reader of a format can take them.
func StatusesFor(format uint8, statuses []Status) []Status {
	if format < Format2 {
		statuses = slices.Clone(statuses)
		for i := range statuses {
			statuses[i].OwnPeak, statuses[i].WaitStatus, statuses[i].EndsStep = 0, 0, false
			statuses[i].Unlaunched, statuses[i].PreparesImage = "", false
		}
	}
	return statuses
}
