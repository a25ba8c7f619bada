package gpu

import (
	"strings"
	"testing"
)

func TestMissingGPUsAreOnlyThoseLostToAFault(t *testing.T) {
	devices := []Device{{ID: "0", Address: "a"}, {ID: "3", Address: "c", Instance: "1/0"}, {ID: "1", Address: "b", Lost: true}, {ID: "2", Address: "c", Lost: true}}
	for want, in := range map[string]Inventory{
		"1":       {Devices: devices},
		"":        {Devices: devices, Declared: []string{"0", "7"}},
		"0,1,2,3": {Devices: devices, Stalled: true},
	} {
		if got := strings.Join(in.Missing(), ","); got != want {
			t.Errorf("%+v misses %q, want %q", in, got, want)
		}
	}
}
