package jobs

import (
	"fmt"
	"testing"

	"xce/agent/api"
	"xce/agent/server/codec"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestNamedUlimitsWinAndNeedANewHost(t *testing.T) {
	inherited := map[string]int64{"stack": 8192, "core": 0}
	for want, c := range map[string]struct {
		named  map[string]int64
		format uint8
	}{
		"core=0 stack=8192":          {nil, 0},
		"core=0 !nofile=5 !stack=-1": {map[string]int64{"STACK": api.Unlimited, "nofile": 5}, model.Format2},
	} {
		got, err := plainSubmit(func(r *api.SubmitRequest) { r.Ulimits, r.InheritedUlimits = c.named, inherited })
		expect.NoError(t, err)
		if got.Spec.Launch.Ulimits.String() != want || got.Spec.Request.Format != c.format {
			t.Errorf("%v gave %q and format %d, want %q", c.named, got.Spec.Launch.Ulimits, got.Spec.Request.Format, want)
		}
	}
}

func TestBadUlimitsAreRefused(t *testing.T) {
	for words, limits := range map[string]map[string]int64{
		`"stak" is not a ulimit (did you mean "stack"?)`: {"stak": 1},
		"stack is given twice":                           {"stack": 1, "Stack": 2},
		"-1 for unlimited, not -2":                       {"core": -2},
	} {
		_, err := plainSubmit(func(r *api.SubmitRequest) { r.Ulimits = limits })
		expect.Invalid(t, err, words)
		_, err = plainSubmit(func(r *api.SubmitRequest) { r.InheritedUlimits = limits })
		expect.Invalid(t, err, words)
	}
}

func TestTmpDirStandsOnlyIfAskedFor(t *testing.T) {
	for _, c := range []struct {
		entry       string
		asked, want bool
	}{{"TMPDIR=/a", false, false}, {"TMPDIR=/a", true, true}, {"TMPDIR:=/a/{job}", false, true}, {"MY_TMPDIR:=/a", false, false}} {
		got, err := plainSubmit(func(r *api.SubmitRequest) { r.Env, r.OwnTmpDir = []string{c.entry}, c.asked })
		if err != nil || got.Spec.Launch.UserSetTmpDir != c.want {
			t.Errorf("%+v gave the opposite, or %v", c, err)
		}
	}
	_, err := plainSubmit(func(r *api.SubmitRequest) { r.OwnTmpDir = true })
	expect.Invalid(t, err, "there is none")
}

func TestUlimitsInJSON(t *testing.T) {
	var request api.SubmitRequest
	expect.NoError(t, codec.DecodeJSON([]byte(`{"ulimits": {"stack": -1, "core": 0}, "inherited_ulimits": null}`), &request))
	if got := fmt.Sprint(request.Ulimits, request.InheritedUlimits); got != "map[core:0 stack:-1] map[]" {
		t.Errorf("they are %s", got)
	}
	for limits, words := range map[string]string{
		`{"stack": null}`:          "write -1 for unlimited",
		`{"stack": "64M"}`:         `"ulimits" has a JSON string where it takes a whole number`,
		`{"stack": 1, "stack": 2}`: "given twice",
	} {
		expect.Invalid(t, codec.DecodeJSON([]byte(`{"ulimits": `+limits+`}`), new(api.SubmitRequest)), words)
	}
}
