package policy

import (
	"slices"
	"strings"

	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// checkEnforced refuses a new cap that would hold nothing back. A resource that no worker
// offers yet is allowed, since one may join, unless its name is a word for something else.
func checkEnforced(view *state.State, next *model.Policy) error {
	type capped struct{ limit, resource string }
	inForce := map[capped]bool{}
	for _, limit := range view.Policy.Limits {
		for _, most := range limit.Max {
			inForce[capped{limit.Name, most.Name}] = true
		}
	}
	for _, limit := range next.Limits {
		for _, most := range limit.Max {
			_, pooled := next.Resources.Lookup(most.Name)
			switch {
			case inForce[capped{limit.Name, most.Name}]:
			case most.Name == model.Pending && view.Format() < model.Format2:
				return model.CodedErrorf(model.Invalid, model.TooOld, "limit %s caps pending, which some controller is too old to enforce; upgrade the controllers first", limit.Name)
			case !pooled && view.Capacity(most.Name) == 0 && suggestResource(most.Name) != "":
				return validate.Errorf("limit %s caps %s, which no job asks for and no worker offers; %s", limit.Name, most.Name, suggestResource(most.Name))
			}
		}
	}
	return nil
}

// suggestResource says what to write in place of a word that people expect a limit to know, or returns "".
func suggestResource(name string) string {
	word := strings.TrimPrefix(strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(name)), "max")
	for _, meaning := range []struct{ right, words string }{
		{model.Slots, "slots slot cpu cpus ncpus core cores threads procs processors task tasks ntasks"},
		{model.Mem, "mem memory ram"},
		{model.GPU, "gpu gpus ngpus"},
		{model.Jobs, "jobs job running runningjobs"},
		{model.Pending, "pending pend pendingjobs waiting queued submit submitted submitjobs"},
	} {
		if name != meaning.right && slices.Contains(strings.Fields(meaning.words), word) {
			return "write " + meaning.right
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
