package cli_test

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/cli"
	"xce/cli/clitest"
	"xce/fsm/model"
)

// completions returns what a shell is offered at the end of a line, and then cobra's directive.
func completions(t *testing.T, line string) string {
	var stdout bytes.Buffer
	clitest.Equal(t, cli.Run(strings.Split("__complete "+line, " "), nil, &stdout, io.Discard), 0)
	return strings.ReplaceAll(strings.TrimSpace(stdout.String()), "\n", "|")
}

func TestCompletionKnowsTheCluster(t *testing.T) {
	f := clitest.NewAgent(t)
	timeout := *cli.CompletionTimeout
	t.Cleanup(func() { *cli.CompletionTimeout = timeout })
	*cli.CompletionTimeout = api.DefaultTimeout
	clitest.Always(f, api.WorkerList, []api.Worker{{Name: "w1"}, {Name: "gpu1"}})
	clitest.Always(f, api.QueueList, []api.Queue{{Name: "normal"}})
	clitest.Always(f, api.LimitList, []api.Limit{{Name: "mem"}})
	lists := clitest.Always(f, api.JobList, api.ListReply{Jobs: []api.Job{
		{ID: "21", State: model.Runs, Name: "$(a)"}, {ID: "17_[1-9]", State: model.Pend, Name: "b"},
	}})
	for _, c := range [][2]string{
		{"job kill 3 ", "21\tRUN (a)|17\tPEND b|:36"},
		{"job logs 1", "17\tPEND b|:36"},
		{"job logs 17 ", ":36"},
		{"job signal ", ":36"},
		{"job signal TERM 2", "21\tRUN (a)|:36"},
		{"job submit --queue ", "normal|:36"},
		{"job submit --on w1,g", "w1,gpu1|:36"},
		{"job submit ", ":0"},
		{"worker drain ", "w1|gpu1|:36"},
		{"queue close ", "normal|:36"},
		{"limit show ", "mem|:36"},
	} {
		clitest.Equal(t, completions(t, c[0]), c[1])
	}
	clitest.Equal(t, [2]bool{lists()[0].All, lists()[1].All}, [2]bool{false, true})

	*cli.CompletionTimeout = timeout
	t.Setenv("XCE_ADDR", f.Socket+".gone")
	clitest.Equal(t, completions(t, "job kill "), ":36")
}
