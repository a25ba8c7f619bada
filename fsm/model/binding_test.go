package model

import (
	"fmt"
	"strings"
	"testing"
)

func TestBindList(t *testing.T) {
	for _, c := range []struct{ kind, list, want string }{
		{"map_cpu", "010,0x1F*2", "[10][31][31][10]"},
		{"mask_cpu", "0x5,10,10000000000000000", "[0 2][4][64][0 2]"},
	} {
		list, err := ParseBindList(c.kind, strings.Split(c.list, ","))
		if got := fmt.Sprintf("%v%v%v%v", list.For(0), list.For(1), list.For(2), list.For(3)); err != nil || got != c.want {
			t.Errorf("%s:%s: got %s and %v, want %s", c.kind, c.list, got, err, c.want)
		}
	}
}

func TestBindingCheck(t *testing.T) {
	for want, b := range map[string]*Binding{
		"<nil>":            {CPU: "map_ldom", CPUList: []string{"1"}, Mem: "local", ThreadsPerCore: 1},
		"is not one of":    {CPU: "cores sockets"},
		"needs a list":     {Mem: "map_mem"},
		"takes no list":    {CPU: "cores", CPUList: []string{"1"}},
		"is not a number":  {CPU: "map_cpu", CPUList: []string{"65536"}},
		"other than 0":     {Mem: "mask_mem", MemList: []string{"0x0"}},
		"a count of tasks": {CPU: "map_cpu", CPUList: []string{"1*0"}},
		"for each core":    {TasksPerCore: -1},
		"cores or none":    {Mode: 3},
	} {
		if got := fmt.Sprint(b.Check()); !strings.Contains(got, want) {
			t.Errorf("%+v: got %q, want %q", b, got, want)
		}
	}
}
