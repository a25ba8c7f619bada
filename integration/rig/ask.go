package rig

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

// JSON adds --json to a command that has to succeed, and decodes its output.
func (c Client) JSON(into any, args ...string) {
	c.t.Helper()
	output := c.Must(slices.Concat(args, []string{"--json"})...)
	if err := json.Unmarshal([]byte(output), into); err != nil {
		c.t.Fatalf("xce %s: %v in %s", strings.Join(args, " "), err, output)
	}
}

// try is JSON for a command that may fail.
func (c Client) try(into any, args ...string) bool {
	result := c.Run(slices.Concat(args, []string{"--json", "--timeout", "3s"})...)
	return result.Status == 0 && json.Unmarshal([]byte(result.Stdout), into) == nil
}

// Submit takes the options and the command of job submit, and returns the id.
func (c Client) Submit(args ...string) string {
	c.t.Helper()
	return c.Must(append([]string{"job", "submit", "--quiet"}, args...)...)
}

// Job is job show.
func (c Client) Job(id string) (job api.Job) {
	c.t.Helper()
	c.JSON(&job, "job", "show", id)
	return job
}

// Jobs is job list, with its flags.
func (c Client) Jobs(flags ...string) (jobs []api.Job) {
	c.t.Helper()
	c.JSON(&jobs, append([]string{"job", "list"}, flags...)...)
	return jobs
}

// Why is job why.
func (c Client) Why(id string) (why api.Why) {
	c.t.Helper()
	c.JSON(&why, "job", "why", id)
	return why
}

// ShowWorker is worker show.
func (c Client) ShowWorker(name string) (worker api.Worker) {
	c.t.Helper()
	c.JSON(&worker, "worker", "show", name)
	return worker
}

// Workers is worker list.
func (c Client) Workers() (workers []api.Worker) {
	c.t.Helper()
	c.JSON(&workers, "worker", "list")
	return workers
}

// Status is cluster status.
func (c Client) Status() (status api.Cluster) {
	c.t.Helper()
	c.JSON(&status, "cluster", "status")
	return status
}

// Token is token create.
func (c Client) Token(role string, flags ...string) string {
	c.t.Helper()
	return c.Must(append([]string{"token", "create", "--role", role}, flags...)...)
}

// Apply is config apply, of a file that holds policy.
func (c Client) Apply(policy string) {
	c.t.Helper()
	file, err := os.CreateTemp(c.dir, "policy-*.yaml")
	must(c.t, err)
	defer file.Close()
	_, err = file.WriteString(policy)
	must(c.t, err)
	must(c.t, file.Chmod(0o644))
	c.Must("config", "apply", file.Name())
}

// AwaitEnd waits for a job to end, well or badly, and describes it.
func (c Client) AwaitEnd(id string) api.Job {
	c.t.Helper()
	result := c.Run("job", "wait", id)
	job := c.Job(id)
	if result.Status != 0 && job.State != model.Exit {
		c.t.Fatalf("job %s is %v (%s %s) after waiting: %v", id, job.State, job.Reason, job.Detail, result)
	}
	return job
}

// AwaitState waits for a job to be in a state, and describes it.
func (c Client) AwaitState(id string, state model.State) (job api.Job) {
	c.t.Helper()
	if !poll(func() bool { job = c.Job(id); return job.State == state }) {
		c.t.Fatalf("job %s is %v (%s %s), not %v", id, job.State, job.Reason, job.Detail, state)
	}
	return job
}

// AwaitWorker waits for a worker to exist and be in a state, and describes it.
func (c Client) AwaitWorker(name string, state model.WorkerState) (worker api.Worker) {
	c.t.Helper()
	if !poll(func() bool {
		worker = api.Worker{}
		return c.try(&worker, "worker", "show", name) && worker.State == state
	}) {
		c.t.Fatalf("worker %s is %+v, not %v", name, worker, state)
	}
	return worker
}

// AwaitIdle waits until no worker has any resource in use.
func (c Client) AwaitIdle() {
	c.t.Helper()
	var workers []api.Worker
	if !poll(func() bool { workers = c.Workers(); return !slices.ContainsFunc(workers, isBusy) }) {
		c.t.Fatalf("resources are still in use: %+v", workers)
	}
}

func isBusy(worker api.Worker) bool {
	for _, resource := range worker.Resources {
		if resource.Used != 0 {
			return true
		}
	}
	return worker.Jobs != 0
}
