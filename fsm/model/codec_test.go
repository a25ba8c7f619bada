package model

import (
	"reflect"
	"testing"
)

func TestCodecKeepsAnyBytesAndLongLists(t *testing.T) {
	type stored struct {
		Argument    string
		Text, Blank Text
		Waiting     Elements
		Policy      *Policy
	}
	want := stored{Argument: "caf\xe9", Text: TextOf("\xff"), Waiting: make(Elements, 200_000), Policy: DefaultPolicy()}
	var got stored
	if err := Decoding().Unmarshal(must(Encoding().Marshal(want)), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %q and %d ranges, %v", got.Argument, got.Text, len(got.Waiting), err)
	}
}

func TestCodecRefusesUnknownFields(t *testing.T) {
	newer := must(Encoding().Marshal(struct{ Policy, Added string }{"easy", "x"}))
	if err := Decoding().Unmarshal(newer, new(Scheduler)); err == nil {
		t.Error("a field from a newer version was dropped")
	}
}
