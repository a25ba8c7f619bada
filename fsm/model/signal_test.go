package model

import (
	"reflect"
	"testing"
)

func TestDecodeSignalUndoesEncode(t *testing.T) {
	for _, want := range []SignalScope{{}, {Execs: true}, {Alone: true}, {Step: new(uint32(0)), Alone: true}, {Step: new(uint32(7))}} {
		if signal, aim := DecodeSignal(want.Encode(MaxSignal)); signal != MaxSignal || !reflect.DeepEqual(aim, want) {
			t.Errorf("got %d for %+v, want %d for %+v", signal, aim, MaxSignal, want)
		}
	}
}
