package cli

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
)

// completions returns what a shell is offered at the end of a line, and then cobra's directive.
func completions(t *testing.T, line string) string {
	var stdout bytes.Buffer
	equal(t, Run(strings.Split("__complete "+line, " "), nil, &stdout, io.Discard), 0)
	return strings.ReplaceAll(strings.TrimSpace(stdout.String()), "\n", "|")
}

func TestCompletionKnowsTheCluster(t *testing.T) {
	f := newFakeAgent(t)
	patience := completionPatience
	t.Cleanup(func() { completionPatience = patience })
	completionPatience = api.DefaultTimeout
	always(f, api.WorkerList, []api.Worker{{Name: "w1"}, {Name: "gpu1"}})
	always(f, api.QueueList, []api.Queue{{Name: "normal"}})
	always(f, api.LimitList, []api.Limit{{Name: "mem"}})
	lists := always(f, api.JobList, api.ListReply{Jobs: []api.Job{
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
		equal(t, completions(t, c[0]), c[1])
	}
	equal(t, [2]bool{lists()[0].All, lists()[1].All}, [2]bool{false, true})

	completionPatience = patience
	t.Setenv("XCE_ADDR", f.socket+".gone")
	equal(t, completions(t, "job kill "), ":36")
}
