package jobspec

import (
	"reflect"
	"strings"
	"testing"

	"xce/agent/api"
)

// A row's modify and patch are not checked by the compiler, so this uses each.
func TestEachModifiableFlagSetsAFieldOfItsOwn(t *testing.T) {
	f, setBy := NewForm(), map[string]string{}
	for flag := range f.Flags() {
		if flag.Modify == nil {
			continue
		}
		f.Values = Values{}
		for _, text := range []string{"a=1", "1", "+1h"} {
			if flag.Switch != nil || flag.Set(text) == nil {
				break
			}
		}
		flag.Modify()
		for field, value := range reflect.ValueOf(f.Modify).Fields() {
			if !value.IsZero() {
				setBy[field.Name] += " --" + flag.Name
			}
		}
	}
	for field := range reflect.TypeFor[api.ModifyRequest]().Fields() {
		if flags, noRow := setBy[field.Name], field.Name == "ID" || field.Name == "Throttle" || field.Name == "MemBasis"; !noRow && len(strings.Fields(flags)) != 1 {
			t.Errorf("ModifyRequest.%s is set by the flags %q; want one", field.Name, flags)
		}
	}
}

func TestOthersSeeNothingOfTheCommand(t *testing.T) {
	spec, err := SpecOf(&api.SubmitRequest{
		Options: api.Options{Key: "k", CPUBind: "cores"},
		Command: api.Command{
			Args: []string{"a"}, Script: "s", Env: []string{"TMPDIR=/t"}, OwnTmpDir: true, Dir: "/", Input: "i", Append: new(true), MPI: "pmi", TaskGPUs: 1,
			Ulimits: api.Ulimits{"core": 0}, InheritedUlimits: api.Ulimits{"stack": 1}, Binding: &api.Binding{CPU: "cores"}, Container: &api.Container{Image: "/c"},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	Details(&spec, spec.Request, true)
	want := &api.Details{HostCount: 1}
	if got := Details(&spec, spec.Request, false); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
