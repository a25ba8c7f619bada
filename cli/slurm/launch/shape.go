package launch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/hostlist"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// shape is how many tasks go on how many hosts. A zero was not asked for.
type shape struct {
	tasks, perHost, slots int32
	hosts, maxHosts       int32
	on, avoid             []string
	anyHosts              bool // tasks that bring their own GPUs may go on any number
}

func (o *options) shape() shape {
	s := shape{tasks: o.count("ntasks"), perHost: o.count("ntasks-per-node"), slots: o.count("cpus-per-task")}
	nodes := read(o, "nodes", parseRange)
	s.hosts, s.maxHosts = nodes[0], nodes[1]
	s.on, s.avoid = read(o, "nodelist", hostlist.Read), read(o, "exclude", hostlist.Read)
	if o.Has("nodefile") {
		s.on = read(o, "nodefile", hostlist.ReadFile)
	}
	slices.Sort(s.on)
	slices.Sort(s.avoid)
	s.on, s.avoid = slices.Compact(s.on), slices.Compact(s.avoid)
	if len(s.on) > 0 && s.hosts > int32(len(s.on)) {
		o.fail("--nodelist names %d of %d hosts, which xce does not support; name them all", len(s.on), s.hosts)
	}
	return s
}

func parseRange(text string) (bounds [2]int32, err error) {
	least, most, ranged := strings.Cut(text, "-")
	if !ranged {
		most = least
	}
	var mostErr error
	bounds[0], err = parseCount(least)
	if bounds[1], mostErr = parseCount(most); cmp.Or(err, mostErr) != nil || bounds[1] < bounds[0] {
		return [2]int32{}, fmt.Errorf("%.40q is not a number above 0, or a range such as 2-4", text)
	}
	return bounds, nil
}

func divideUp[N int32 | int64](a, b N) N { return N((int64(a) + int64(b) - 1) / int64(b)) }

// complete works out the counts that follow from the others. Hosts stays 0 if any number will do.
func (c *command) complete(s *shape) {
	if s.hosts == 0 {
		s.hosts = int32(len(s.on))
	}
	switch {
	case s.tasks == 0:
		s.hosts = max(s.hosts, 1)
		s.tasks = int32(min(int64(s.hosts)*int64(max(s.perHost, 1)), model.MaxTasks+1))
	case s.hosts > s.tasks:
		if c.options.Has("nodes") {
			c.infof("Warning: can't run %d processes on %d nodes, setting nnodes to %d", s.tasks, s.hosts, s.tasks)
		}
		s.hosts = s.tasks
	case s.perHost > 0:
		need := divideUp(s.tasks, s.perHost)
		if s.maxHosts > 0 && need > s.maxHosts {
			c.options.err = cmp.Or(c.options.err, fmt.Errorf("%d tasks do not fit on %d hosts at %d each; change --ntasks, --nodes or --ntasks-per-node", s.tasks, s.maxHosts, s.perHost))
		}
		s.hosts = max(s.hosts, need)
	}
}

// gres returns the resources that are asked for on each host, and the labels for their types.
// It also sets the number of hosts, where the GPU count depends on that.
func (o *options) gres(s *shape) (amounts map[string]int64, labels map[string]string) {
	amounts, labels = map[string]int64{}, map[string]string{}
	add := func(name, prefix string) map[string]int64 {
		return read(o, name, func(text string) (map[string]int64, error) {
			found, types, err := option.ParseGres(prefix + text)
			if prefix != "" && (len(found) > 1 || strings.Trim(text[strings.LastIndex(text, ":")+1:], "0123456789") != "") {
				err = fmt.Errorf("%.40q is not [TYPE:]COUNT", text)
			}
			maps.Copy(labels, types)
			return found, err
		})
	}
	maps.Copy(amounts, add("gres", ""))
	perHost, perTask, total := add("gpus-per-node", "gpu:")[model.GPU], add("gpus-per-task", "gpu:")[model.GPU], add("gpus", "gpu:")[model.GPU]
	perHost = max(perHost, amounts[model.GPU])
	if total > 0 && s.hosts == 0 && len(s.on) == 0 {
		s.hosts = int32(min(divideUp(total, cmp.Or(perHost, total)), model.MaxTasks))
	}
	if total > 0 && perTask > 0 && s.tasks == 0 && s.perHost == 0 {
		s.tasks = int32(min(divideUp(total, perTask), model.MaxTasks))
	}
	hosts := int64(cmp.Or(s.hosts, int32(len(s.on))))
	if perTask > 0 && hosts == 0 && s.perHost == 0 {
		s.hosts, hosts = 1, 1
	}
	hosts = max(hosts, 1)
	tasksPerHost := cmp.Or(int64(s.perHost), divideUp(int64(s.tasks), hosts), 1)
	if gpus := max(perHost, divideUp(total, hosts), perTask*tasksPerHost); gpus > 0 {
		amounts[model.GPU] = gpus
	}
	return amounts, labels
}

// resources fills in what a job asks of its hosts, and returns the most GPUs that it asks of one.
func (c *command) resources(job *api.Options, s shape) int64 {
	o := &c.options
	job.Resources, job.Require = o.gres(&s)
	tasksEach := o.groupTasks(&s, min(job.Resources[model.GPU], math.MaxInt32))
	c.complete(&s)
	job.Tasks, job.Hosts, job.Slots, job.On, job.Avoid = s.tasks, s.hosts, int64(max(s.slots, 1)), s.on, s.avoid
	job.Exclusive, job.AllResources = o.Has("exclusive"), o.Has("exclusive")
	job.GPUs, job.GPUsPerTask, job.TasksPerGPU = 0, 0, 0
	onHost := min(o.shapeGPUs(job, tasksEach, s.anyHosts), math.MaxInt32) // so that no product overflows
	if perGPU := o.First("cpus-per-gpu", "mem-per-gpu"); perGPU != "" && onHost == 0 {
		o.fail("--%s needs GPUs; ask for them with --gpus or --gres", perGPU)
	}
	// So many tasks share so many GPUs.
	gpus, tasks, byTask := onHost, max(job.Tasks/max(job.Hosts, 1), 1), job.GPUsPerTask+job.TasksPerGPU > 0 && o.hostGPUs() == 0
	if byTask {
		gpus, tasks = int64(max(job.GPUsPerTask, 1)), max(job.TasksPerGPU, 1)
	}
	if n := o.count("cpus-per-gpu"); n > 0 {
		if job.Slots = max(job.Slots, divideUp(int64(n)*gpus, int64(tasks))); !byTask {
			job.Hosts = max(job.Hosts, 1)
		}
	}

	job.Mem = min(read(o, "mem-per-cpu", option.ParseSize), model.MaxAmount/job.Slots+1) * job.Slots
	perHost := read(o, "mem", option.ParseSize) + min(read(o, "mem-per-gpu", option.ParseSize), model.MaxAmount/max(gpus, 1)+1)*gpus
	switch job.HostMem = 0; {
	case byTask && o.Has("mem-per-gpu"):
		job.Mem = divideUp(perHost, int64(tasks))
	case job.Tasks == 1 || job.Tasks == job.Hosts:
		job.Mem += perHost
	default:
		job.HostMem = perHost
	}
	switch job.AllMem = o.First("mem", "mem-per-cpu") != "" && job.Mem+job.HostMem == 0; {
	case job.AllMem:
	case o.Has("mem-per-cpu"):
		job.MemBasis = string(model.MemForSlot)
	case o.Has("mem"):
		job.MemBasis = string(model.MemForHost)
	}

	maps.Copy(job.Require, read(o, "constraint", option.ParseConstraint))
	maps.Copy(job.Resources, read(o, "licenses", func(text string) (map[string]int64, error) {
		amounts, types, err := option.ParseGres(text)
		if err != nil || len(types) > 0 {
			err = errors.New("write NAME[:COUNT], or several with commas between")
		}
		return amounts, err
	}))
	return onHost
}
