package server

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/sched"
)

func submitJob(ctx context.Context, c *call, request api.SubmitRequest) (api.SubmitReply, error) {
	command, err := submitOf(c, &request)
	if err != nil {
		return api.SubmitReply{}, err
	}
	result, err := c.change(ctx, command)
	if err != nil {
		return api.SubmitReply{}, err
	}
	reply := api.SubmitReply{Queue: request.Queue, Existing: result.Existing}
	for i := range model.JobID(result.Count) {
		reply.IDs = append(reply.IDs, (result.Job + i).String())
	}
	view := c.Leadership.View()
	if job := view.Job(result.Job); job != nil {
		if reply.Queue = job.Request.Queue; !result.Existing {
			reply.Warnings = warningsFor(view, job, true)
		}
	}
	return reply, nil
}

// warningsFor says where a job will not do what its owner may expect.
func warningsFor(view *state.State, job *model.Job, prioritySet bool) (warnings []string) {
	if len(job.Waiting) > 0 {
		if why := sched.Impossible(view, job.Request); why != "" {
			warnings = append(warnings, fmt.Sprintf("job %d cannot start as the cluster is now, and will wait: %s", job.ID, why))
		}
	}
	if prioritySet && job.Request.Rank() < job.Request.Priority {
		warnings = append(warnings, "a priority above 0 orders only your own jobs; only an admin can put a job ahead of other users'")
	}
	return warnings
}

// submitOf checks all of a submit that does not depend on the state.
func submitOf(c *call, r *api.SubmitRequest) (*state.Submit, error) {
	if err := checkCombination(r); err != nil {
		return nil, err
	}
	spec, err := specOf(&r.Options)
	if err != nil {
		return nil, err
	}
	if err := checkCopies(&spec, len(r.Commands)); err != nil {
		return nil, err
	}
	if spec.Launch, err = launchOf(&r.Command); err != nil {
		return nil, err
	}
	spec.Request.User, spec.Request.UID = c.Name, c.UID
	spec.Launch.GID, spec.Launch.Groups = c.GID, c.GIDs

	command := &state.Submit{Spec: spec, Hold: r.Hold}
	if len(r.Commands) == 0 {
		if err := checkArgs(r.Args, spec.Launch); err != nil {
			return nil, err
		}
		command.Spec.Name = nameOf(r, r.Args)
	}
	for i, args := range r.Commands {
		if err := checkArgs(args, spec.Launch); err != nil {
			return nil, invalid("command %d: %v", i+1, err)
		}
		command.Variants = append(command.Variants, state.Variant{Name: nameOf(r, args), Args: args})
	}
	return command, nil
}

func checkCombination(r *api.SubmitRequest) error {
	switch bulk := len(r.Commands) > 0; {
	case len(r.Commands) > api.MaxBulk:
		return invalid("%d commands are above the limit of %d for one request; send them in parts", len(r.Commands), api.MaxBulk)
	case bulk && (len(r.Args) > 0 || r.Script != ""):
		return invalid("give either one command or script, or a list of commands")
	case bulk && r.Key != "":
		return invalid("a key names one job, so it cannot go with a list of commands")
	case r.Attach && (bulk || r.Array != ""):
		return invalid("a client attaches to one job, not to an array or a list of commands; use xce job submit")
	case r.EachHost && r.EachTask:
		return invalid("the command runs either on each host or for each task; choose one")
	}
	return nil
}

// checkCopies bounds what a list of commands multiplies. A small request could
// otherwise cost every controller gigabytes, and again at each restart.
func checkCopies(spec *model.Spec, commands int) error {
	entries := len(spec.After) + len(spec.Labels)
	for _, dependency := range spec.After {
		entries += int(dependency.On.Indexes.Size()) - 1
	}
	if spec.Array != nil {
		entries += len(spec.Array.Spans)
	}
	if commands > 1 && commands*entries > maxCopied {
		return invalid("each of %d commands has %d dependencies, labels and array ranges, and the limit is %d in all; depend on a job that gathers others, or send fewer at once",
			commands, entries, maxCopied)
	}
	return nil
}

func nameOf(r *api.SubmitRequest, args []string) string {
	switch {
	case r.Name != "":
		return r.Name
	case r.Script != "":
		return "script"
	}
	return fmt.Sprintf("%.*s", maxWord, path.Base(args[0]))
}

// specOf returns a job's spec, but for its name, its owner and its launch.
func specOf(o *api.Options) (spec model.Spec, err error) {
	spec = model.Spec{Key: o.Key, Retries: o.Retries}
	if o.EachHost {
		spec.Spread = model.EachHost
	} else if o.EachTask {
		spec.Spread = model.EachTask
	}
	var requestErr, beginErr, afterErr, arrayErr, labelErr error
	spec.Labels, labelErr = jobLabelsOf(o.Labels)
	spec.Request, requestErr = requestOf(o)
	spec.Begin, beginErr = beginOf(o.Begin)
	spec.After, afterErr = dependenciesOf(o.After)
	if o.Array != "" {
		spec.Array, arrayErr = model.ParseArray(o.Array)
	}
	return spec, cmp.Or(requestErr, beginErr, afterErr, asInvalid(arrayErr), labelErr,
		checkText("the name", o.Name, maxLine), checkText("the key", o.Key, maxLine), checkRange("retries", o.Retries, 0, maxRetries))
}

func requestOf(o *api.Options) (*model.Request, error) {
	request := &model.Request{
		Project: o.Project, Queue: o.Queue, Priority: o.Priority, Exclusive: o.Exclusive, Rerunnable: o.Rerunnable,
		Hosts: o.Hosts, Tasks: cmp.Or(o.Tasks, o.Hosts, 1),
		PerTask: model.Amounts{{Name: model.Slots, N: cmp.Or(o.Slots, 1)}}.With(model.Mem, o.Mem),
		PerHost: model.AmountsOf(o.Resources),
	}
	if o.Hosts == 0 && o.Tasks == 0 {
		request.Hosts = 1
	}
	var onErr, avoidErr, labelErr, limitErr error
	request.On, onErr = hostsOf(o.On)
	request.Avoid, avoidErr = hostsOf(o.Avoid)
	request.Require, labelErr = labelsOf(o.Require)
	request.Limit, limitErr = durationOf("the time limit", o.TimeLimit)
	err := cmp.Or(onErr, avoidErr, labelErr, limitErr, asInvalid(request.Check()),
		checkText("the project", o.Project, maxWord), checkText("the queue", o.Queue, maxWord))
	request.PerHost = slices.DeleteFunc(request.PerHost, func(amount model.Amount) bool { return amount.N == 0 })
	return request, err
}

// jobLabelsOf allows longer values than a host's labels have, since one may be a comment.
func jobLabelsOf(pairs map[string]string) (labels []model.Label, err error) {
	if len(pairs) > model.MaxLabels {
		return nil, invalid("a job may have %d labels, not %d", model.MaxLabels, len(pairs))
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if err := cmp.Or(asInvalid(model.CheckName("label", key)), checkText("the label "+key, pairs[key], maxLine)); err != nil {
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
		for _, id := range model.SplitIDs(ids) {
			one, err := model.ParseDependencies(strings.TrimSuffix(when+":"+id, ":"))
			if err != nil {
				return nil, asInvalid(err)
			}
			all, elements = append(all, one...), elements+one[0].On.Indexes.Size()
			if len(all) > maxDependencies || elements > model.MaxArraySize {
				return nil, invalid("a job may have %d dependencies, which may list %d elements; depend on whole arrays, or on a job that gathers others",
					maxDependencies, model.MaxArraySize)
			}
		}
	}
	return all, nil
}
