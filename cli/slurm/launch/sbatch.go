package launch

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// maxLabel is the longest value that a job's label may have.
const maxLabel = 1024

func (c *command) sbatch(ctx context.Context, cmdLine layer, operands []string) error {
	request, err := c.batchRequest(ctx, cmdLine, operands)
	switch {
	case err != nil:
		return err
	case c.options.has("test-only"):
		return c.testOnly(ctx, request)
	}
	reply, err := api.JobSubmit.Call(ctx, c.client, request)
	if err != nil {
		return c.submitError(err)
	}
	id := reply.IDs[0]
	parsable, plain := id, id
	if c.options.has("clusters") {
		parsable, plain = id+";"+option.Cluster, id+" on cluster "+option.Cluster
	}
	if c.options.has("parsable") {
		_, err = fmt.Fprintln(c.stdout, parsable)
	} else if !c.options.has("quiet") {
		_, err = fmt.Fprintln(c.stdout, "Submitted batch job", plain)
	}
	if err != nil || !c.options.has("wait") {
		return err
	}
	return c.awaitBatch(ctx, id)
}

func (c *command) batchRequest(ctx context.Context, cmdLine layer, operands []string) (request api.SubmitRequest, err error) {
	// A bad option is reported before standard input is waited for.
	if err := c.mergeOptions(cmdLine); err != nil {
		return request, err
	}
	batch, err := c.readScript(cmdLine, operands)
	if err == nil {
		err = c.mergeOptions(batch.options, c.fromEnvironment(false), cmdLine)
	}
	o := &c.options
	switch marker, line := batch.foreignDirective(); {
	case err != nil:
		return request, err
	case marker != "" && !cmdLine.has("wrap") && !o.has("ignore-pbs"):
		return request, fmt.Errorf("line %d: xce does not read %s lines, which Slurm would obey; write them as #SBATCH lines, or give --ignore-pbs", line, marker)
	}
	if line := batch.gridEngineDirective(); line > 0 && !o.has("ignore-pbs") {
		c.infof("Warning: line %d: #$ lines are Grid Engine's, and only comments here, as in Slurm; write them as #SBATCH lines", line)
	}
	if request.Options, err = c.job(ctx, batch.name); err != nil {
		return request, err
	}
	var array *model.Array
	if o.has("array") {
		if array, err = option.ParseArray(o.value("array")); err != nil {
			return request, fmt.Errorf("%sBatch job submission failed: Invalid job array specification: %w", o.where("array"), err)
		}
		request.Array = array.String()
	}
	if request.Command, err = c.commandWithEnv(ctx, operands[min(1, len(operands)):], false); err != nil {
		return request, err
	}
	request.Script, request.MustFit, request.Container = batch.text, true, o.container(false)
	c.bindJob(&request.Command)
	if path, err := filepath.Abs(batch.path); err == nil && batch.path != "" && len(path) <= maxLabel {
		request.Labels["script"] = path
	}
	names := patternContext{name: request.Name, array: array != nil, batch: true}
	fallback := "slurm-%j.out"
	if names.array {
		fallback = "slurm-%A_%a.out"
	}
	request.Output = names.pattern(cmp.Or(o.value("output"), fallback))
	request.Error = names.pattern(o.value("error"))
	request.Env = append(request.Env, c.jobVariables(&request.Options)...)
	request.Append = cmp.Or(request.Append, new(false)) // also in a later attempt, as in Slurm
	return request, o.err
}

// awaitBatch exits as the job did or, for an array, as its worst element. As in Slurm, a script that a signal ended gives 1.
func (c *command) awaitBatch(ctx context.Context, id string) error {
	progress, err := c.client.Wait(ctx, id)
	for ; model.KindOf(err) == model.Unavailable && ctx.Err() == nil; progress, err = c.client.Wait(ctx, id) {
		time.Sleep(time.Second) // the job outlasts an outage of any length, and so must this
	}
	if err != nil || progress.Failed == 0 {
		return err
	}
	worst, explained := exitStatus(exitFailed), false
	for job, err := range c.client.Jobs(ctx, api.ListRequest{IDs: []string{id}, States: []model.State{model.Exit}, Expand: true, Fold: true, Details: true}) {
		if err != nil {
			return err
		}
		if job.Reason == string(model.Failed) && !endedBySignal(&job) {
			worst = max(worst, statusOf(&job))
		}
		// Slurm exits with 0 here, and there is no output file to say what happened.
		if job.StartTime == nil && !explained {
			explained = true
			c.notef("error: job %s ended before it started: %s", job.ID, strings.TrimSuffix(job.Reason+": "+job.Detail, ": "))
		}
	}
	return worst
}

func endedBySignal(job *api.Job) bool {
	return job.Details != nil && len(job.Steps) > 0 && job.Steps[0].WaitStatus%256 != 0
}
