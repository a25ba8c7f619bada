package policy

import (
	"slices"
	"strings"

	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// checkCapsHaveEffect refuses a new cap that would have no effect. A cap on a resource that no worker offers is allowed,
// since such a worker may join later, unless its name looks like a mistake for a built-in one, as "cpus" is for slots.
func checkCapsHaveEffect(view *state.State, next *model.Policy) error {
	type capped struct{ limit, resource string }
	inForce := map[capped]bool{}
	for _, limit := range view.Policy.Limits {
		for _, maximum := range limit.Max {
			inForce[capped{limit.Name, maximum.Name}] = true
		}
	}
	for _, limit := range next.Limits {
		for _, maximum := range limit.Max {
			_, clusterWide := next.Resources.Lookup(maximum.Name)
			switch {
			case inForce[capped{limit.Name, maximum.Name}]:
			case maximum.Name == model.Pending && view.Format() < model.Format2:
				return model.CodedErrorf(model.Invalid, model.TooOld, "limit %s caps pending, which some controller is too old to enforce; upgrade the controllers first", limit.Name)
			case !clusterWide && view.Capacity(maximum.Name) == 0 && suggestResource(maximum.Name) != "":
				return validate.Errorf("limit %s caps %s, which no job asks for and no worker offers; %s", limit.Name, maximum.Name, suggestResource(maximum.Name))
			}
		}
	}
	return nil
}

// suggestResource returns advice for a name that users may expect a limit to understand, or "".
func suggestResource(name string) string {
	word := strings.TrimPrefix(strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name)), "max")
	for _, meaning := range []struct{ resource, synonyms string }{
		{model.Slots, "slots slot cpu cpus ncpus core cores threads procs processors task tasks ntasks"},
		{model.Mem, "mem memory ram"},
		{model.GPU, "gpu gpus ngpus"},
		{model.Jobs, "jobs job running runningjobs"},
		{model.Pending, "pending pend pendingjobs waiting queued submit submitted submitjobs"},
	} {
		if name != meaning.resource && slices.Contains(strings.Fields(meaning.synonyms), word) {
			return "write " + meaning.resource
		}
	}
	switch word {
	case "time", "wall", "walltime", "runtime":
		return "give the queue a max_time"
	case "host", "hosts", "node", "nodes":
		return "cap slots"
	}
	return ""
}
