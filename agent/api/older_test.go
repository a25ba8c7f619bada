package api

import (
	"io"
	"net"
	"net/http"
	"slices"
	"testing"

	"xce/agent/wire"
	"xce/fsm/model"
)

// firstRelease refuses a submit as a leader of format 1 does, and passes on the others.
func firstRelease(t *testing.T) (*Client, *script, <-chan SubmitRequest) {
	accepted := make(chan SubmitRequest, 1)
	seen := play(func(http.ResponseWriter) {})
	path := socketPath(t)
	listener, err := net.Listen("unix", path)
	check(t, err)
	serve(t, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen.ServeHTTP(w, r)
		var request SubmitRequest
		body, _ := io.ReadAll(r.Body)
		if model.Decoding().Unmarshal(body, &request) != nil || model.FormatOf(request) > model.Format1 {
			reply(http.StatusBadRequest, model.Error{Kind: model.Invalid, Message: "the request is malformed, or is for a newer version of xce: cbor"})(w)
			return
		}
		accepted <- request
		done(w)
	}))
	client, err := NewClient(path, "")
	check(t, err)
	t.Cleanup(client.Close)
	return client, seen, accepted
}

func TestAnOldLeaderGetsAPlainSubmitUnderTheSameID(t *testing.T) {
	client, seen, accepted := firstRelease(t)
	_, err := client.Submit(t.Context(), SubmitRequest{Command: Command{Env: []string{"A=1"}, InheritedUlimits: map[string]int64{"core": 0}}})
	check(t, err)
	if env := (<-accepted).Env; !slices.Equal(env, []string{"A=1", "TMPDIR=/tmp"}) {
		t.Errorf("its environment is %q", env)
	}
	if ids := seen.headers(wire.HeaderRequestID); len(ids) != 2 || ids[0] != ids[1] {
		t.Errorf("the tries had the ids %q", ids)
	}
}

func TestAnOldLeaderNeverGetsASubmitWithoutWhatItNames(t *testing.T) {
	client, _, _ := firstRelease(t)
	_, err := client.Submit(t.Context(), SubmitRequest{Command: Command{Ulimits: map[string]int64{"core": 0}}})
	wantError(t, err, model.Conflict, "upgrade the controllers")
	if CodeOf(err) != CodeTooOld {
		t.Errorf("its code is %q", CodeOf(err))
	}
}

func TestAnOldLeadersWordsOnAFailedLaunchBecomeAField(t *testing.T) {
	const detail = `cannot run "/none": no such file or directory`
	job := Job{Reason: string(ReasonLaunchFailed), Detail: "on w1: " + detail, Details: &Details{Steps: []Step{{ExitCode: new(int32(127))}}}}
	path := socketPath(t)
	serveSocket(t, path, play(reply(http.StatusOK, ListReply{Jobs: []Job{job}}), reply(http.StatusOK, StepStatus{ExitCode: 127, Detail: detail})))
	client := clientOf(t, path, "")
	page, err := JobList.Call(t.Context(), client, ListRequest{})
	check(t, err)
	step, err := StepWait.Call(t.Context(), client, StepWaitRequest{})
	check(t, err)
	if listed := page.Jobs[0].Steps[0].LaunchFailure; listed != FailedCommand || step.LaunchFailure != FailedCommand {
		t.Errorf("the list has %q, and the step %q", listed, step.LaunchFailure)
	}
}

func TestAnOldLeaderGetsWhatSlurmsCommandsUsedToAskFor(t *testing.T) {
	client, _, accepted := firstRelease(t)
	_, err := client.Submit(t.Context(), SubmitRequest{
		Options: Options{Hosts: 2, Tasks: 3, GPUsPerTask: 1, AllMem: true, Exclusive: true, AllResources: true},
		Command: Command{MPI: "none", Binding: &Binding{CPU: "fit"}},
	})
	check(t, err)
	if got := <-accepted; got.Resources["gpu"] != 2 || !got.Exclusive {
		t.Errorf("it got %+v", got.Options)
	}
	_, err = client.Submit(t.Context(), SubmitRequest{Command: Command{Binding: &Binding{CPU: "cores"}}})
	wantError(t, err, model.Conflict, "upgrade the controllers")
}
