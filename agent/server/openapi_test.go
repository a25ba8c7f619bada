package server

import (
	"flag"
	"os"
	"strings"
	"testing"

	"xce/agent/server/expect"
	"xce/agent/server/openapi"
	"xce/agent/server/rpc"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.json")

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	const file = "../../docs/openapi.json"
	want, err := openapi.Generate(New(rpc.Config{}).Routes, "../api", "../../fsm/model")
	expect.NoError(t, err)
	if *update {
		expect.NoError(t, os.WriteFile(file, want, 0o644))
	}
	got, err := os.ReadFile(file)
	expect.NoError(t, err)
	if string(got) != string(want) {
		gotLines, wantLines := strings.Split(string(got)+"\n(the end)", "\n"), strings.Split(string(want)+"\n(the end)", "\n")
		line := 0
		for gotLines[line] == wantLines[line] {
			line++
		}
		t.Errorf("docs/openapi.json:%d has\n%s\nwhere the code has\n%s\nif that is meant, run: go test ./agent/server -run OpenAPI -update",
			line+1, gotLines[line], wantLines[line])
	}
}
