package launch

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"xce/cli/slurm/option"
)

// layer holds the options from one source, by long name. Of two uses, the later counts.
type layer map[string]string

func (l layer) has(name string) bool {
	_, given := l[name]
	return given
}

func layerOf(given []option.Given) layer {
	l := layer{}
	for _, o := range given {
		l[o.Name] = o.Value
		if opposite, ok := map[string]string{"requeue": "no-requeue", "no-requeue": "requeue"}[o.Name]; ok {
			delete(l, opposite)
		}
	}
	return l
}

// fromEnvironment reads a command's input variables. A step reads few, since most
// of those that it sees describe its job.
func (c *command) fromEnvironment(step bool) layer {
	prefix := map[kind]string{sbatch: "SBATCH_", srun: "SLURM_", salloc: "SALLOC_"}[c.kind]
	variables := map[string]string{}
	for _, o := range knownOf(c.kind) {
		describesJob := o.treatment == perJob || o.treatment == label || o.in == all
		if o.variable != "" && (!step || !describesJob) {
			variables[o.Long] = prefix + o.variable
		}
	}
	if c.kind == srun {
		maps.Copy(variables, map[string]string{"export": "SLURM_EXPORT_ENV", "output": "SLURM_STDOUTMODE", "error": "SLURM_STDERRMODE", "cpus-per-task": "SRUN_CPUS_PER_TASK"})
		if !step {
			maps.Copy(variables, map[string]string{"ntasks": "SLURM_NTASKS", "nodes": "SLURM_NNODES", "ntasks-per-node": "SLURM_NTASKS_PER_NODE"})
		}
	}
	l := layer{}
	for name, variable := range variables {
		value := os.Getenv(variable)
		switch isSwitch := slices.Contains([]string{"requeue", "no-requeue", "exclusive", "get-user-env", "wait", "ignore-pbs", "overlap", "overcommit", "label", "unbuffered"}, name); {
		case value == "":
		case !isSwitch || name == "wait" && c.kind == srun:
			l[name] = value
		case value != "0" && !strings.EqualFold(value, "no"):
			l[name] = ""
		}
	}
	return l
}

// options are all the layers together. Their readers note the first bad value in err.
type options struct {
	layer
	err error
}

// alternatives are options of which a higher layer's one replaces a lower's other.
var alternatives = [...][]string{{"mem", "mem-per-cpu", "mem-per-gpu"}, {"requeue", "no-requeue"}, {"nodelist", "nodefile"}, {"nice", "priority"}}

// settle lays each layer over the one before, and refuses what cannot be obeyed.
func (c *command) settle(layers ...layer) error {
	merged := layer{}
	for _, l := range layers {
		for _, group := range alternatives {
			given := slices.DeleteFunc(slices.Clone(group), func(name string) bool { return !l.has(name) })
			if len(given) > 1 {
				return errors.New("--" + strings.Join(given, " and --") + " are mutually exclusive")
			} else if len(given) == 1 {
				maps.DeleteFunc(merged, func(name, _ string) bool { return slices.Contains(group, name) })
			}
		}
		maps.Copy(merged, l)
	}
	c.options = options{layer: merged}
	for _, o := range knownOf(c.kind) {
		value, given := merged[o.Long]
		switch {
		case !given:
		case o.treatment == refused:
			return optionErrorf("--%s is not supported by xce; leave it out", o.Long)
		case o.Long == "mpi" && value != "none":
			return optionErrorf("--mpi=%.40s is not supported by xce; start the ranks with mpirun, which needs no options here", value)
		case o.treatment == already && o.help != "*" && !slices.Contains(strings.Fields(o.help), strings.ToLower(value)):
			return optionErrorf("--%s=%.40s is not supported by xce; it takes only %s", o.Long, value, strings.Fields(o.help)[0])
		case (o.Long == "exclusive" || o.Long == "get-user-env") && strings.Trim(value, "0123456789LS") != "":
			return optionErrorf("--%s=%.40s is not supported by xce; give --%[1]s alone", o.Long, value)
		}
	}
	read(&c.options, "time-min", option.ParseLimit)
	return c.options.err
}

// read parses an option's value. It returns the zero value if the option was not given.
func read[T any](o *options, name string, parse func(string) (T, error)) (value T) {
	text, given := o.layer[name]
	if !given {
		return value
	}
	value, err := parse(text)
	if err != nil {
		o.fail("Invalid --%s specification: %v", name, err)
	}
	return value
}

func (o *options) fail(format string, args ...any) {
	o.err = cmp.Or(o.err, optionErrorf(format, args...))
}

// count reads a number of 1 or more. Slurm does not take a bad one for bad usage.
func (o *options) count(name string) int32 {
	n, err := parseCount(o.layer[name])
	if err != nil && o.has(name) {
		o.err = cmp.Or(o.err, slurmErrorf("Invalid numeric value %.40q for --%s; write a whole number above 0", o.layer[name], name))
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
