package jobspec

import (
	"cmp"
	"maps"
	"slices"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/agent/ulimit"
	"xce/fsm/model"
)

// ulimitsOf merges a command's explicit limits with its inherited ones, and the explicit ones win. They come
// in the order of their names, so that equal sets are stored once.
func ulimitsOf(command *api.Command) (model.Text, error) {
	named, namedErr := checkUlimits(command.Ulimits)
	inherited, err := checkUlimits(command.InheritedUlimits)
	var limits []model.Ulimit
	for _, kind := range ulimit.Kinds {
		if soft, given := named[kind.Name]; given {
			limits = append(limits, model.Ulimit{Name: kind.Name, Soft: soft, Named: true})
		} else if soft, given := inherited[kind.Name]; given {
			limits = append(limits, model.Ulimit{Name: kind.Name, Soft: soft})
		}
	}
	return model.UlimitsText(limits), cmp.Or(namedErr, err)
}

func checkUlimits(given map[string]int64) (map[string]uint64, error) {
	checked := make(map[string]uint64, len(given))
	for _, typed := range slices.Sorted(maps.Keys(given)) {
		name, err := ulimit.Name(typed)
		switch _, repeated := checked[name]; {
		case err != nil:
			return nil, validate.AsInvalid(err)
		case repeated:
			return nil, validate.Errorf("the ulimit %s is given twice; keep one", name)
		case given[typed] < api.Unlimited:
			return nil, validate.Errorf("the ulimit %s must be from 0 up, or -1 for unlimited, not %d", name, given[typed])
		}
		checked[name] = uint64(given[typed])
	}
	return checked, nil
}

func ulimitsToAPI(stored model.Text) (named, inherited map[string]int64) {
	limits := model.UlimitsOf(stored)
	named, inherited = map[string]int64{}, ulimit.Values(limits)
	for _, limit := range limits {
		if limit.Named {
			named[limit.Name] = inherited[limit.Name]
			delete(inherited, limit.Name)
		}
	}
	return named, inherited
}
