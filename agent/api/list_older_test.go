package api

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"xce/agent/wire"
	"xce/fsm/model"
)

func TestAnOldLeadersListIsFilteredByTheClient(t *testing.T) {
	noon := time.Unix(1000, 0)
	path := socketPath(t)
	listener, err := net.Listen("unix", path)
	check(t, err)
	serve(t, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request ListRequest
		body, _ := io.ReadAll(r.Body)
		if model.Decoding().Unmarshal(body, &request) != nil || model.FormatOf(request) > model.Format1 {
			reply(http.StatusBadRequest, model.Error{Kind: model.Invalid, Message: wire.TooNew})(w)
			return
		}
		page := ListReply{Cursor: "2.0", Jobs: []Job{{ID: "1", User: "ann", Name: "regr1", Queue: "a", Hosts: []string{"n1"}, SubmitTime: noon}}}
		if request.Cursor != "" {
			page = ListReply{Jobs: []Job{{ID: "2", User: "bob", Name: "sim", Project: "p", Resources: map[string]int64{"vcs": 1}, SubmitTime: noon.Add(time.Second)}}}
		}
		if request.Details {
			page.Jobs[0].Details = &Details{Labels: map[string]string{"qos": page.Jobs[0].User}}
		}
		reply(http.StatusOK, page)(w)
	}))
	client, err := NewClient(path, "")
	check(t, err)
	t.Cleanup(client.Close)
	for _, c := range []struct {
		request ListRequest
		want    string
	}{
		{ListRequest{Users: []string{"ann", "bob"}}, "1 2"}, {ListRequest{Users: []string{"bob", "eve"}}, "2"}, {ListRequest{Queues: []string{"a"}}, "1"},
		{ListRequest{Projects: []string{""}}, "1"}, {ListRequest{Names: []string{"regr*", "sim"}}, "2"}, {ListRequest{NamePattern: "regr*"}, "1"},
		{ListRequest{Hosts: []string{"n1"}}, "1"}, {ListRequest{Labels: []string{"qos=bob", "wckey="}}, "2"},
		{ListRequest{Resources: []string{"vcs"}}, "2"}, {ListRequest{Until: &noon}, "1"},
	} {
		var ids []string
		for job, err := range client.Jobs(t.Context(), c.request) {
			check(t, err)
			if ids = append(ids, job.ID); job.Details != nil {
				t.Errorf("%+v gave details", c.request)
			}
		}
		if got := strings.Join(ids, " "); got != c.want {
			t.Errorf("%+v gave %q, want %q", c.request, got, c.want)
		}
	}
}
