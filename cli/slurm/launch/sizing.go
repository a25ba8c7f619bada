package launch

import (
	"context"
	"sort"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

// Slurm lets a job leave its partition and its number of hosts open until it starts.
// A job of xce's names one of each, so they are chosen here, by asking the cluster.

// maxDryRuns bounds the numbers of hosts that are put to the cluster for one job.
const maxDryRuns = 64

func (c *command) dryRun(ctx context.Context, job *api.Options) (api.SubmitReply, error) {
	request := api.SubmitRequest{Options: *job, Command: api.Command{Args: []string{c.Name}, Dir: "/"}, DryRun: true}
	c.bindJob(&request.Command)
	request.Container = c.options.container(false)
	return api.JobSubmit.Call(ctx, c.Client, request)
}

// tooBig reports whether the cluster says that a job could not start on the hosts that it has.
func (c *command) tooBig(ctx context.Context, job *api.Options) bool {
	reply, err := c.dryRun(ctx, job)
	return err == nil && len(reply.Warnings) > 0
}

// chooseQueue sizes a job for the first of the listed partitions that has room for it
// now, or else the first that could run it, or else the first that takes it.
func (c *command) chooseQueue(ctx context.Context, job *api.Options, s shape) error {
	const (
		refuses = iota
		takes
		couldRun
		hasRoom
	)
	queues, asked, best := strings.Split(c.options.Value("partition"), ","), *job, -1
	for _, queue := range queues {
		there := asked
		there.Queue = queue
		c.addHostsToFit(ctx, &there, s)
		c.spreadGPUs(ctx, &there, s)
		c.takeFreeHosts(ctx, &there, s)
		if len(queues) == 1 {
			*job = there
			return nil
		}
		rank := couldRun
		switch reply, err := c.dryRun(ctx, &there); {
		case model.KindOf(err) == model.NotFound, model.KindOf(err) == model.Unavailable:
			return err
		case err != nil:
			rank = refuses
		case len(reply.Warnings) > 0:
			rank = takes
		case reply.HasRoom:
			rank = hasRoom
		}
		if rank > best {
			*job, best = there, rank
		}
	}
	return nil
}

// addHostsToFit takes the fewest hosts of a range on which the tasks could fit.
func (c *command) addHostsToFit(ctx context.Context, job *api.Options, s shape) {
	for tries := 0; s.tasks > 0 && job.Hosts < min(s.maxHosts, s.tasks) && tries < maxDryRuns; tries++ {
		if !c.tooBig(ctx, job) {
			return
		}
		s.hosts = job.Hosts + 1
		c.resources(job, s)
	}
}

// takeFreeHosts adds as many hosts of a range as are free, as Slurm does, unless other options fix the number.
func (c *command) takeFreeHosts(ctx context.Context, job *api.Options, s shape) {
	most := min(s.maxHosts, model.MaxTasks)
	if s.tasks > 0 {
		most = min(most, s.tasks)
	}
	if len(s.on) > 0 {
		most = min(most, int32(len(s.on)))
	}
	if most <= job.Hosts || s.tasks > 0 && s.perHost > 0 || c.options.First("use-min-nodes", "gpus", "ntasks-per-gpu") != "" {
		return
	}
	fewest := job.Hosts
	sort.Search(int(most-fewest), func(more int) (tooMany bool) {
		wider := *job
		s.hosts = fewest + 1 + int32(more)
		c.resources(&wider, s)
		reply, err := c.dryRun(ctx, &wider)
		if err == nil && reply.HasRoom {
			*job = wider
		}
		return err != nil || !reply.HasRoom
	})
}
