package api_test

import (
	"errors"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
)

func TestARefusalIsAnError(t *testing.T) {
	client, err := api.NewClient("", "")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	request := api.SubmitRequest{Options: api.Options{Queue: "none"}, Command: api.Command{Args: []string{"true"}, Dir: "/"}}
	_, called := client.Submit(t.Context(), request)
	_, tried := api.JobSubmit.Try(t.Context(), client, request)
	for _, err := range []error{called, tried} {
		if refusal, is := errors.AsType[*api.Error](err); !is || refusal.Code != api.CodeNoSuchQueue || model.KindOf(err) != refusal.Kind {
			t.Errorf("got %#v", err)
		}
	}
	for _, addr := range []string{"127.0.0.1:1", strings.Repeat("/a", 100)} {
		t.Setenv("XCE_CREDENTIAL", "")
		if _, err := api.NewClient(addr, ""); !errors.As(err, new(*api.Error)) {
			t.Errorf("%.20s: got %#v", addr, err)
		}
	}
}
