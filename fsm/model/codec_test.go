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
	want := stored{Argument: "caf\xe9", Text: TextOf("\xff"), Policy: DefaultPolicy()}
	for i := range int32(200_000) {
		want.Waiting = want.Waiting.Append(2*i, 2*i+1)
	}
	var got stored
	if err := Decoding().Unmarshal(must(Encoding().Marshal(want)), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %q and %d elements, %v", got.Argument, got.Text, got.Waiting.Count(), err)
	}
}

func TestCodecRefusesUnknownFields(t *testing.T) {
	newer := must(Encoding().Marshal(struct{ Policy, Added string }{"easy", "x"}))
	if err := Decoding().Unmarshal(newer, new(Scheduler)); err == nil {
		t.Error("a field from a newer version was dropped")
	}
}
