package jobs

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
)

const (
	maxDependencies = 10_000
	maxCopied       = 1_000_000 // dependencies and array ranges, over all the commands of one submit
	maxRetries      = 1000
)

// specOf returns a job's spec, but for its name, its owner and its launch.
func specOf(o *api.Options) (spec model.Spec, err error) {
	spec = model.Spec{Key: o.Key, Retries: o.Retries, KeepGoing: o.KeepGoing, Frontend: model.Frontend(o.Frontend), Singleton: o.Singleton}
	spec.HostsNamed, spec.TasksNamed = o.Hosts > 0, o.Tasks > 0 && o.Frontend == "" // front ends always give their tasks
	if o.Mem+o.HostMem > 0 {
		spec.MemBasis = model.MemBasis(o.MemBasis)
	}
	if o.EachHost {
		spec.Spread = model.EachHost
	} else if o.EachTask {
		spec.Spread = model.EachTask
	}
	if o.Frontend != "" && spec.Frontend.Dialect() == "" {
		return spec, validate.Errorf("the front end must be sbatch, srun or salloc, not %.40q", o.Frontend)
	}
	var requestErr, beginErr, afterErr, arrayErr, labelErr, warningErr error
	spec.Warning, warningErr = warningOf(o.Warning)
	spec.Labels, labelErr = jobLabelsOf(o.Labels)
	spec.Request, requestErr = requestOf(o)
	spec.Begin, beginErr = beginOf(o.Begin)
	spec.After, afterErr = dependenciesOf(o.After)
	if o.Array != "" {
		spec.Array, arrayErr = model.ParseArray(o.Array)
	}
	return spec, cmp.Or(model.MemBasis(o.MemBasis).Check(), requestErr, beginErr, afterErr, validate.AsInvalid(arrayErr), labelErr, warningErr,
		validate.Text("the name", o.Name, validate.MaxLine), validate.Text("the key", o.Key, validate.MaxLine), validate.Range("retries", o.Retries, 0, maxRetries))
}

func requestOf(o *api.Options) (*model.Request, error) {
	request := &model.Request{
		Project: o.Project, Queue: o.Queue, Priority: o.Priority, Exclusive: o.Exclusive, Rerunnable: o.Rerunnable,
		Hosts: o.Hosts, Tasks: cmp.Or(o.Tasks, o.Hosts, 1),
		PerTask: model.Amounts{{Name: model.Slots, N: cmp.Or(o.Slots, 1)}}.With(model.Mem, o.Mem),
		PerHost: model.AmountsOf(o.Resources), AllMem: o.AllMem, AllResources: o.AllResources,
		GPUs: model.GPUShape{Total: o.GPUs, PerTask: o.GPUsPerTask, TasksEach: o.TasksPerGPU},
	}
	switch _, named := o.Resources[model.Mem]; {
	case named:
		return request, validate.Errorf("mem is not a named resource; ask for memory with --mem")
	case o.HostMem != 0 && o.Mem != 0:
		return request, validate.Errorf("ask for memory either for each task or for each host")
	case o.HostMem != 0:
		request.PerHost = request.PerHost.With(model.Mem, o.HostMem)
	}
	if o.Hosts == 0 && o.Tasks == 0 {
		request.Hosts = 1
	}
	var onErr, avoidErr, labelErr, limitErr error
	request.On, onErr = hostsOf(o.On)
	request.Avoid, avoidErr = hostsOf(o.Avoid)
	request.Require, labelErr = labelsOf(o.Require)
	request.Limit, limitErr = durationOf("the time limit", o.TimeLimit)
	err := cmp.Or(onErr, avoidErr, labelErr, limitErr, validate.AsInvalid(request.Check()),
		validate.Text("the project", o.Project, validate.MaxWord), validate.Text("the queue", o.Queue, validate.MaxWord))
	request.PerHost = slices.DeleteFunc(request.PerHost, func(amount model.Amount) bool { return amount.N == 0 })
	return request, err
}

func warningOf(w *api.Warning) (*model.Warning, error) {
	if w == nil {
		return nil, nil
	}
	signal, signalErr := signalOf(w.Signal, w.Aim)
	before, err := durationOf("the time of the warning", w.Before)
	return &model.Warning{Signal: signal, Before: before}, cmp.Or(signalErr, err)
}

// jobLabelsOf allows longer values than a host's labels have, since one may be a comment.
func jobLabelsOf(pairs map[string]string) (labels []model.Label, err error) {
	if len(pairs) > model.MaxLabels {
		return nil, validate.Errorf("a job may have %d labels, not %d", model.MaxLabels, len(pairs))
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if err := cmp.Or(validate.AsInvalid(model.CheckName("label", key)), validate.Text("the label "+key, pairs[key], validate.MaxLine)); err != nil {
			return nil, err
		}
		labels = append(labels, model.Label{Key: key, Value: pairs[key]})
	}
	return labels, nil
}

func dependenciesOf(texts []string) ([]model.Dependency, error) {
	var all []model.Dependency
	var elements int32
	for _, text := range texts {
		when, ids, _ := strings.Cut(text, ":")
		// One at a time, since each may stand for millions of elements.
		for _, id := range model.Split(ids, ':') {
			one, err := model.ParseDependencies(strings.TrimSuffix(when+":"+id, ":"))
			if err != nil {
				return nil, model.CodedErrorf(model.Invalid, model.BadDependency, "%v", err)
			}
			all, elements = append(all, one...), elements+one[0].On.Indexes.Size()
			if len(all) > maxDependencies || elements > model.MaxArraySize {
				return nil, validate.Errorf("a job may have %d dependencies, which may list %d elements; depend on whole arrays, or on a job that gathers others",
					maxDependencies, model.MaxArraySize)
			}
		}
	}
	return all, nil
}

// durationOf never rounds down to 0, which would mean "no limit".
func durationOf(what string, seconds api.Seconds) (time.Duration, error) {
	switch {
	case seconds == 0:
		return 0, nil
	case seconds > 0 && seconds <= api.SecondsOf(validate.MaxDuration):
		return max(seconds.Duration(), time.Millisecond), nil
	}
	return 0, validate.Errorf("%s must be from 0 to 100 years, not %g seconds", what, seconds)
}

func beginOf(begin *time.Time) (model.Time, error) {
	switch {
	case begin == nil:
		return 0, nil
	case begin.Before(model.Time(0).Wall()) || !begin.Before(model.Never.Wall()):
		return 0, validate.Errorf("the time to begin must be from the year 1970 to 2261, not %d", begin.Year())
	}
	return model.TimeOf(*begin), nil
}

// hostsOf and labelsOf put lists in one order, so that equal requests form one class.
func hostsOf(names []string) ([]string, error) {
	for _, name := range names {
		if err := model.CheckName("host", name); err != nil {
			return nil, validate.AsInvalid(err)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}

func labelsOf(pairs map[string]string) (labels []model.Label, err error) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		label := model.Label{Key: key, Value: pairs[key]}
		if err := validate.Label(label); err != nil {
			return nil, err
		}
		labels = append(labels, label)
	}
	return labels, nil
}
