package state

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// tablesIn returns every cow.Table within a struct.
func tablesIn(v reflect.Value) (tables []reflect.Value) {
	if strings.HasPrefix(v.Type().String(), "cow.Table[") {
		return []reflect.Value{v}
	}
	if v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			tables = append(tables, tablesIn(field)...)
		}
	}
	return tables
}

func tableSizes(s *State) (sizes []int64) {
	for _, table := range tablesIn(reflect.ValueOf(s).Elem()) {
		sizes = append(sizes, table.FieldByName("size").Int())
	}
	return sizes
}

// A table that Fork forgot would be written to under the readers of the state before.
func TestForkDetachesEveryTable(t *testing.T) {
	s := New()
	for _, table := range tablesIn(reflect.ValueOf(s).Elem()) {
		owner := table.FieldByName("owner")
		reflect.NewAt(owner.Type(), owner.Addr().UnsafePointer()).Elem().Set(reflect.New(owner.Type().Elem()))
	}
	forked := tablesIn(reflect.ValueOf(s.Fork()).Elem())
	if i := slices.IndexFunc(forked, func(table reflect.Value) bool { return !table.FieldByName("owner").IsNil() }); i >= 0 || len(forked) < 30 {
		t.Errorf("table %d of %d is still attached", i, len(forked))
	}
}
