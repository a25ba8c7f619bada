package protocol

import (
	"slices"
	"strings"
	"testing"
	"unsafe"
)

func TestLargeStartsGoOneByOneAndAreHeldOnce(t *testing.T) {
	large := func() Process { return Process{Script: strings.Repeat("x", messageSize)} }
	commands := Commands{Lease: 1, Control: []ControlUpdate{{}}, Start: []Process{{}, {}, large(), large(), {Dir: "small"}}}
	var sizes []int
	for i, message := range commands.Split() {
		if sizes = append(sizes, len(message.Start)); len(message.Control) != 1 || (message.Lease != 0) != (i == 0) {
			t.Errorf("message %d has the controls %v and the lease %v", i, message.Control, message.Lease)
		}
	}
	if !slices.Equal(sizes, []int{3, 2}) {
		t.Errorf("the messages have %v starts", sizes)
	}
	first, second := large(), large()
	if second.ShareTexts(&first); unsafe.StringData(first.Script) != unsafe.StringData(second.Script) {
		t.Error("there are two copies")
	}
}
