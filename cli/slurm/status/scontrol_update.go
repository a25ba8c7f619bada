package status

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/hostlist"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// settings is the KEY=VALUE words of an update, in order.
type settings []setting

type setting struct{ key, value string }

// take removes a key, which may have been abbreviated, and returns its last value.
func (s *settings) take(keyword string, minLength int) (value string, found bool) {
	*s = slices.DeleteFunc(*s, func(given setting) bool {
		matches := abbreviates(given.key, keyword, minLength)
		value, found = ifElse(matches, given.value, value), found || matches
		return matches
	})
	return value, found
}

// refuseRest returns an error for the first key that was not taken.
func (s settings) refuseRest() error {
	if len(s) > 0 {
		return unsupported("update of", s[0].key)
	}
	return nil
}

func (c *scontrol) update(words []string) error {
	var given settings
	for i := 0; i < len(words); i++ {
		key, value, paired := strings.Cut(words[i], "=")
		if !paired {
			if i++; i == len(words) {
				return fmt.Errorf("%.40q has no value; write KEY=VALUE", key)
			}
			value = words[i]
		}
		if name := strings.TrimRight(key, "+-"); abbreviates(name, "TimeLimit", 5) {
			key, value = name, key[len(name):]+value // TimeLimit+=5 is TimeLimit=+5
		}
		given = append(given, setting{key, value})
	}
	if ids, found := given.take("jobid", 3); found {
		return c.updateJobs(option.SplitList(ids), given)
	}
	if list, found := given.take("nodename", 4); found {
		return c.updateNodes(list, given)
	}
	if name, found := given.take("partitionname", 3); found {
		return c.updatePartition(name, given)
	}
	return errors.New("say what to update, with JobId=, NodeName= or PartitionName=")
}

func (c *scontrol) updateNodes(list string, given settings) error {
	state, _ := given.take("state", 1)
	reason, _ := given.take("reason", 1)
	names, err := hostlist.Expand(list)
	drain := strings.EqualFold(state, "drain")
	switch err := cmp.Or(err, given.refuseRest()); {
	case err != nil:
		return err
	case len(names) == 0 || state == "":
		return errors.New("give NodeName=LIST, and State=DRAIN or State=RESUME")
	case drain && reason == "":
		return bareError("You must specify a reason when DOWNING or DRAINING a node. Request denied")
	case !drain && !slices.Contains([]string{"resume", "undrain", "idle"}, strings.ToLower(state)):
		return unsupported("node state", state)
	}
	if err := c.checkNodes(names); err != nil {
		return err
	}
	if !drain && reason != "" {
		c.note("scontrol: warning: a node that is back in service has no Reason")
	}
	for _, name := range names {
		if drain {
			_, err = call(c.session, api.WorkerDrain, api.DrainRequest{Name: name, Reason: reason})
		} else {
			_, err = call(c.session, api.WorkerResume, api.NameRequest{Name: name})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *scontrol) updatePartition(name string, given settings) error {
	state, _ := given.take("state", 2)
	if err := given.refuseRest(); err != nil {
		return fmt.Errorf("%w; change a queue with xce config apply", err)
	}
	open := strings.EqualFold(state, "up")
	if name == "" || !open && !strings.EqualFold(state, "inactive") {
		return errors.New("give PartitionName=NAME, and State=UP or State=INACTIVE")
	}
	_, err := call(c.session, ifElse(open, api.QueueOpen, api.QueueClose), api.NameRequest{Name: name})
	return err
}

func (c *scontrol) updateJobs(ids []string, given settings) error {
	if len(given) == 0 || len(ids) == 0 {
		return bareError("No changes specified")
	}
	for _, id := range ids {
		q := &query{finished: true, expired: true}
		if q.addIDs([]string{id}) != nil || q.steps != nil {
			return bareError("Invalid job id specified for job " + id)
		}
		jobs, err := c.jobs(q)
		if err != nil {
			return err
		}
		known := len(jobs) > 0
		if jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.state.ended() }); len(jobs) == 0 {
			c.reportError(ifElse(known, "Job has already finished", "Invalid job id specified") + " for job " + id)
			continue
		}
		edit := newJobEdit(c.session, q, jobs, slices.Clone(given))
		if err := edit.read(); err != nil {
			return err
		}
		if err := c.apply(edit); err != nil {
			return err
		}
	}
	return nil
}

func (c *scontrol) apply(edit *jobEdit) error {
	id := edit.request.ID
	if !reflect.DeepEqual(edit.request, api.ModifyRequest{ID: id}) {
		reply, err := edit.send()
		if model.KindOf(err) == model.Unavailable {
			return err
		} else if err != nil {
			c.reportError("scontrol: error: " + err.Error())
			return nil
		}
		for _, warning := range reply.Warnings {
			c.note("scontrol: warning: " + warning)
		}
	}
	if edit.then == "" {
		return nil
	}
	return c.controlJob(controlOf(edit.then), id, edit.query)
}
