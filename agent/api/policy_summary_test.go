package api

import (
	"net"
	"net/http"
	"testing"
)

func TestThePolicyIsReadFromOlderAndNewerLeaders(t *testing.T) {
	for leader, config := range map[string]map[string]any{
		"older": {"yaml": "resources: {vcs: 4}"},
		"newer": {"yaml": "later: 1", "policy": map[string]any{"later": 1, "resources": map[string]int{"vcs": 4}}},
	} {
		path := socketPath(t)
		listener, err := net.Listen("unix", path)
		check(t, err)
		serve(t, listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(http.StatusOK, config)(w) }))
		client, err := NewClient(path, "")
		check(t, err)
		t.Cleanup(client.Close)
		if policy, err := client.Policy(t.Context()); err != nil || policy.Resources["vcs"] != 4 {
			t.Errorf("from the %s leader: %+v, %v", leader, policy, err)
		}
	}
}
