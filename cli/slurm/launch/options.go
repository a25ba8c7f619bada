package launch

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"xce/cli/slurm/option"
)

// layer holds the options from one source, by long name. The last use wins, except that pyxis's lists are joined.
type layer map[string]setting

type setting struct {
	value  string
	source string // a script's line or a variable; empty for the command line
}

func (l layer) has(name string) bool {
	_, given := l[name]
	return given
}

func (l layer) value(name string) string { return l[name].value }

// where begins a message about an option that was not typed.
func (l layer) where(name string) string {
	if l[name].source == "" {
		return ""
	}
	return l[name].source + ": "
}

func (l layer) add(given []option.Given, source string) {
	for _, o := range given {
		if (o.Name == "container-mounts" || o.Name == "container-env") && l.has(o.Name) {
			o.Value = l.value(o.Name) + "," + o.Value
		}
		l[o.Name] = setting{o.Value, source}
		delete(l, opposite(o.Name))
	}
}

// opposite returns the option that undoes one, if there is any.
func opposite(name string) string {
	switch plain, negative := strings.CutPrefix(name, "no-"); {
	case name == "container-writable":
		return "container-readonly"
	case name == "container-readonly":
		return "container-writable"
	case name == "exclusive":
		return "oversubscribe"
	case name == "oversubscribe":
		return "exclusive"
	case negative:
		return plain
	}
	return "no-" + name
}

// fromVariable reports whether an option came from the environment, where the job or a profile may have put it.
func (l layer) fromVariable(name string) bool {
	return l[name].source != "" && !strings.HasPrefix(l[name].source, "line ")
}

// fromEnvironment reads a command's input variables. A step reads few, since most
// of those that it sees describe its job.
func (c *command) fromEnvironment(step bool) layer {
	l := layer{}
	for _, o := range optionsOf(c.kind) {
		for _, variable := range c.variablesFor(o, step) {
			switch value := os.Getenv(variable); {
			case value == "":
			case o.Value == option.Required:
				l[o.Long] = setting{value, variable}
			case !slices.Contains([]string{"0", "no", "off", "false"}, strings.ToLower(value)):
				l[o.Long] = setting{"", variable}
			}
		}
	}
	return l
}

// variablesFor returns those that set an option. The last wins.
func (c *command) variablesFor(o commandOption, step bool) []string {
	upper, prefix := strings.ToUpper(strings.ReplaceAll(o.Long, "-", "_")), map[kind]string{sbatch: "SBATCH_", srun: "SLURM_", salloc: "SALLOC_"}[c.kind]
	switch {
	case strings.HasPrefix(o.Long, "container-"):
		return []string{"PYXIS_" + upper}
	case o.Long == "hint":
		return []string{"SLURM_HINT", prefix + upper}
	case c.kind == srun:
		switch o.Long {
		case "mem-bind", "threads-per-core", "ntasks-per-core": // a step has its job's
			return []string{prefix + upper}
		case "export":
			return []string{"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"}
		case "output":
			return []string{"SLURM_STDOUTMODE"}
		case "error":
			return []string{"SLURM_STDERRMODE"}
		case "cpus-per-task":
			return []string{"SRUN_CPUS_PER_TASK"}
		}
	}
	name := o.variable
	if name == byName {
		name = upper
	} else if c.kind == srun && name == "" {
		name = map[string]string{"ntasks": "NTASKS", "nodes": "NNODES", "ntasks-per-node": "NTASKS_PER_NODE"}[o.Long]
	}
	if name == "" || step && o.in == all {
		return nil
	}
	return []string{prefix + name}
}

// options are all the layers together. Their readers note the first bad value in err.
type options struct {
	layer
	err error
}

// exclusiveGroups are options of which only one can be obeyed. As in Slurm, one that is written wins over one from a variable.
var exclusiveGroups = [...][]string{{"mem", "mem-per-cpu", "mem-per-gpu"}, {"cpus-per-task", "cpus-per-gpu"}, {"nodelist", "nodefile"}}

// mergeOptions merges the layers, later ones overriding earlier ones, and refuses unsupported options.
func (c *command) mergeOptions(layers ...layer) error {
	merged := layer{}
	for _, l := range layers {
		maps.DeleteFunc(merged, func(name string, _ setting) bool { return l.has(opposite(name)) })
		maps.Copy(merged, l)
	}
	for _, group := range exclusiveGroups {
		given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !merged.has(name) })
		if written := slices.DeleteFunc(slices.Clone(given), merged.fromVariable); len(written) > 0 {
			given = written
		}
		if len(given) > 1 {
			return fmt.Errorf("%s--%s are mutually exclusive", merged.where(given[0]), strings.Join(given, " and --"))
		}
		maps.DeleteFunc(merged, func(name string, _ setting) bool { return slices.Contains(group, name) && name != given[0] })
	}
	c.options = options{layer: merged}
	for _, o := range optionsOf(c.kind) {
		if !merged.has(o.Long) {
			continue
		}
		if refusal := o.refusal(merged.value(o.Long)); refusal != "" {
			return optionErrorf("%s%s", merged.where(o.Long), refusal)
		}
	}
	read(&c.options, "time-min", option.ParseLimit)
	return c.options.err
}

// listOptions is --verbose.
func (c *command) listOptions() {
	if c.options.has("verbose") {
		c.notef("defined options")
		for _, name := range slices.Sorted(maps.Keys(c.options.layer)) {
			c.notef("%-20s: %s", name, cmp.Or(c.options.value(name), "set"))
		}
		c.notef("end of defined options")
	}
}

// read parses an option's value. It returns the zero value if the option was not given.
func read[T any](o *options, name string, parse func(string) (T, error)) (value T) {
	if !o.has(name) {
		return value
	}
	value, err := parse(o.value(name))
	if err != nil {
		o.fail("%sInvalid --%s specification: %v", o.where(name), name, err)
	}
	return value
}

func (o *options) fail(format string, args ...any) {
	o.err = cmp.Or(o.err, optionErrorf(format, args...))
}

// count reads a number of 1 or more. As in Slurm, a bad one gives exit status 1, not 255.
func (o *options) count(name string) int32 {
	n, err := parseCount(o.value(name))
	if err != nil && o.has(name) {
		o.err = cmp.Or(o.err, fmt.Errorf("%sInvalid numeric value %.40q for --%s; write a whole number above 0", o.where(name), o.value(name), name))
	}
	return n
}

func parseCount(text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 1 {
		return 0, strconv.ErrRange
	}
	return int32(n), nil
}

// first returns the one of some options that was given, or "".
func (o *options) first(names ...string) string {
	if i := slices.IndexFunc(names, o.has); i >= 0 {
		return names[i]
	}
	return ""
}
