package jobspec

import (
	"cmp"
	"reflect"

	"xce/agent/api"
	"xce/agent/server/validate"
	"xce/fsm/model"
	"xce/fsm/state"
)

// PatchOf checks a modification, and returns its Raft log command, with no target set. It builds a spec from the given
// options, as for a submit that had only those, and then copies only those options from the spec to the patch.
func PatchOf(m *api.ModifyRequest) (*state.Modify, error) {
	f := formFromPool()
	defer f.returnToPool()
	f.Modify = *m
	var modified []option
	for _, row := range f.rows {
		if row.takeModified() {
			modified = append(modified, row)
		}
	}
	switch err := cmp.Or(f.store(), f.combineSize(), validate.Range("the throttle", *cmp.Or(m.Throttle, new(int32)), 0, model.MaxArraySize)); {
	case err != nil:
		return nil, err
	case givenAsZero(m.Slots) || givenAsZero(m.Hosts) || givenAsZero(m.Tasks) || givenAsZero(m.Name):
		return nil, validate.Errorf("a job needs a name, and at least 1 each of slots, hosts and tasks")
	case m.Mem == nil && m.MemBasis != "":
		return nil, validate.Errorf("mem_basis says what mem is for, so give that too")
	}
	for _, row := range modified {
		row.addToPatch()
	}
	change := &f.logCommand.Change
	change.Throttle = m.Throttle
	if m.Mem != nil {
		change.PerTask = append(change.PerTask, model.Amount{Name: model.Mem, N: *m.Mem})
		change.PerHost = append(change.PerHost, model.Amount{Name: model.Mem}) // it replaces any memory for each host
	}
	if m.Slots != nil {
		change.PerTask = append(change.PerTask, model.Amount{Name: model.Slots, N: *m.Slots})
	}
	if reflect.ValueOf(f.logCommand).IsZero() {
		return nil, validate.Errorf("nothing to change; give an option such as --time or --queue")
	}
	return new(f.logCommand), nil
}

func givenAsZero[T comparable](field *T) bool { return field != nil && *field == *new(T) }
