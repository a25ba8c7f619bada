package server

import (
	"strings"
	"testing"

	"xce/agent/api"
	"xce/agent/server/expect"
)

func TestARepeatedSubmitIsNotRefusedForWhatHasChanged(t *testing.T) {
	c1 := foundPeer(t)
	configure := func(text string) {
		_, err := api.ConfigApply.Call(t.Context(), c1.local(), api.ConfigRequest{Files: []api.File{{Name: "policy.yaml", Data: []byte(text)}}})
		expect.NoError(t, err)
	}
	submit := func(id, want string) {
		t.Helper()
		got := c1.curl("POST", api.JobSubmit.Path, `{"args":["true"],"dir":"/","sizing":{"queues":["a","b"]}}`, "Xce-Request-Id: "+strings.Repeat(id, 32))
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	configure("queues: [{name: a, default: true}, {name: b}]")
	submit("1", `"ids":["1"],"queue":"a"`)
	configure("queues: [{name: a, default: true}]")
	submit("1", `"ids":["1"],"queue":"a"`)
	submit("2", "not-found")
}
