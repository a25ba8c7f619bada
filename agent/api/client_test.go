package api

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm/model"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, kind model.Kind, text string) {
	t.Helper()
	if model.KindOf(err) != kind || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want kind %s with %q", err, kind, text)
	}
}

// script answers each request with the next of its steps, and then with the last.
type script struct {
	steps []func(http.ResponseWriter)
	mu    sync.Mutex
	seen  []http.Header
}

func play(steps ...func(http.ResponseWriter)) *script { return &script{steps: steps} }

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	step := s.steps[min(len(s.seen), len(s.steps)-1)]
	s.seen = append(s.seen, r.Header)
	s.mu.Unlock()
	step(w)
}

func (s *script) headers(name string) (values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, header := range s.seen {
		values = append(values, header.Get(name))
	}
	return values
}

func reply(status int, body any) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.WriteHeader(status)
		_ = model.Encoding().NewEncoder(w).Encode(body)
	}
}

var (
	done     = reply(http.StatusOK, None{})
	deposed  = reply(http.StatusServiceUnavailable, model.Error{Kind: model.Unavailable, Message: "deposed"})
	hangUp   = func(http.ResponseWriter) { panic(http.ErrAbortHandler) }
	noLeader = func(w http.ResponseWriter) { w.Header().Set(wire.HeaderNoEffect, "1"); deposed(w) }
)

func serve(t *testing.T, listener net.Listener, handler http.Handler) *http.Server {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "xce") // t.TempDir may be too long for a socket
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "xce.sock")
}

func serveSocket(t *testing.T, path string, handler http.Handler) *http.Server {
	listener, err := net.Listen("unix", path)
	check(t, err)
	return serve(t, listener, handler)
}

func clientOf(t *testing.T, addr, credential string) *Client {
	client, err := NewClient(addr, credential)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestRetriesKeepOneRequestID(t *testing.T) {
	path, agent := socketPath(t), play(noLeader, hangUp, deposed, done)
	serveSocket(t, path, agent)
	client := clientOf(t, path, "")
	for range 2 {
		_, err := QueueClose.Call(t.Context(), client, NameRequest{Name: "q"})
		check(t, err)
	}
	ids := agent.headers(wire.HeaderRequestID)
	if len(ids) != 5 || ids[0] != ids[1] || ids[0] != ids[2] || ids[0] != ids[3] || ids[0] == ids[4] {
		t.Errorf("the ids were %v", ids)
	}
}

func TestRefusalOfAnUnreadRequestIsHeard(t *testing.T) {
	path := socketPath(t)
	serveSocket(t, path, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply(http.StatusForbidden, model.Error{Kind: model.Forbidden, Message: "not for you"})(w)
	}))
	_, err := JobSubmit.Call(t.Context(), clientOf(t, path, ""), SubmitRequest{Command: Command{Script: strings.Repeat("#", MaxScript)}})
	wantError(t, err, model.Forbidden, "not for you")
}

func TestRepliesMayGainFields(t *testing.T) {
	path := socketPath(t)
	serveSocket(t, path, play(
		reply(http.StatusOK, map[string]any{"leader": "c1", "later": 1, "controllers": []map[string]any{{"name": "c1", "later": 1}}}),
		reply(http.StatusConflict, map[string]any{"kind": "conflict", "message": "not now", "later": 1})))
	client := clientOf(t, path, "")
	if status, err := ClusterStatus.Call(t.Context(), client, None{}); err != nil || status.Controllers[0].Name != "c1" {
		t.Errorf("got %+v, %v", status, err)
	}
	_, err := ClusterStatus.Call(t.Context(), client, None{})
	wantError(t, err, model.Conflict, "not now")
}

func TestRefusalIsNotRetried(t *testing.T) {
	path := socketPath(t)
	serveSocket(t, path, play(reply(http.StatusNotFound, model.Error{Kind: model.NotFound, Message: "no such job"}), done))
	_, err := JobShow.Call(t.Context(), clientOf(t, path, ""), JobRequest{ID: "1"})
	wantError(t, err, model.NotFound, "no such job")
}

// tries is a transport that plays each try's outcome, and then ends the call.
type tries struct {
	outcomes []outcome
	end      func()
}

type outcome struct {
	answer wire.Answer
	sent   bool
	err    error
}

func (s *tries) send(context.Context, wire.Message) (wire.Answer, bool, error) {
	next := s.outcomes[0]
	if s.outcomes = s.outcomes[1:]; len(s.outcomes) == 0 {
		s.end()
	}
	return next.answer, next.sent, next.err
}

func (s *tries) close() {}

func TestOutcomeIsUnknownOnlyIfAChangeMayHaveArrived(t *testing.T) {
	body, err := model.Encoding().Marshal(model.Error{Kind: model.Unavailable, Message: "deposed"})
	check(t, err)
	var (
		unsent    = outcome{err: net.ErrClosed}
		lost      = outcome{sent: true, err: net.ErrClosed}
		untouched = outcome{sent: true, answer: wire.Answer{Status: http.StatusServiceUnavailable, Header: http.Header{wire.HeaderNoEffect: {"1"}}, Body: body}}
		touched   = outcome{sent: true, answer: wire.Answer{Status: http.StatusServiceUnavailable, Header: nil, Body: body}}
	)
	for name, test := range map[string]struct {
		effect   Effect
		outcomes []outcome
		unknown  bool
	}{
		"never arrived":   {Changes, []outcome{unsent, untouched}, false},
		"reply lost":      {Changes, []outcome{lost, untouched}, true},
		"leader deposed":  {Changes, []outcome{touched, unsent}, true},
		"only a question": {Reads, []outcome{lost, touched}, false},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		client := &Client{transport: &tries{test.outcomes, cancel}}
		_, err := Endpoint[None, None]{JobSubmit.Path, test.effect}.Call(ctx, client, None{})
		wantError(t, err, model.Unavailable, "no answer")
		if strings.Contains(err.Error(), "unknown; look at `xce job list --all`") != test.unknown {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTimeoutEndsACallToASilentAgent(t *testing.T) {
	path := socketPath(t)
	listener, err := net.Listen("unix", path)
	check(t, err)
	defer listener.Close()
	client := clientOf(t, path, "")
	client.Timeout = 50 * time.Millisecond
	_, err = JobShow.Call(t.Context(), client, JobRequest{})
	wantError(t, err, model.Unavailable, "no answer in time")
}

// silence is a transport that never answers.
type silence struct{}

func (silence) close() {}

func (silence) send(ctx context.Context, _ wire.Message) (wire.Answer, bool, error) {
	<-ctx.Done()
	return wire.Answer{}, true, ctx.Err()
}

func TestOnlyACallThatMayBeHeldOutlastsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &Client{Timeout: time.Second, transport: silence{}}
		for follow, want := range map[bool]time.Duration{false: time.Second, true: time.Second + MaxHold} {
			began := time.Now()
			_, err := JobLogs.Call(t.Context(), client, LogsRequest{Follow: follow})
			wantError(t, err, model.Unavailable, "no answer")
			_, err = EventList.Call(t.Context(), client, EventsRequest{Follow: follow})
			wantError(t, err, model.Unavailable, "no answer")
			if each := time.Since(began) / 2; each != want {
				t.Errorf("with follow %t a call took %s, want %s", follow, each, want)
			}
		}
	})
}

func TestMissingAgentFailsAtOnceButARestartIsRiddenOut(t *testing.T) {
	path := socketPath(t)
	client := clientOf(t, path, "")
	client.Timeout = 0
	_, err := QueueOpen.Call(t.Context(), client, NameRequest{})
	wantError(t, err, model.Unavailable, "start one with `xce agent`")

	first := serveSocket(t, path, play(done))
	_, err = QueueOpen.Call(t.Context(), client, NameRequest{})
	check(t, err)
	check(t, first.Close())
	client.Timeout = 50 * time.Millisecond
	_, err = QueueOpen.Call(t.Context(), client, NameRequest{})
	wantError(t, err, model.Unavailable, "no answer from the cluster: the agent at")

	serveSocket(t, path, play(done))
	client.Timeout = 0
	_, err = QueueOpen.Call(t.Context(), client, NameRequest{})
	check(t, err)
}

func TestNewCommandWaitsOnlyForAnAgentThatIsExpectedBack(t *testing.T) {
	own, other := socketPath(t), socketPath(t)
	serveSocket(t, other, play(done))
	call := func(timeout time.Duration, paths ...string) error {
		client := &Client{Timeout: timeout, transport: &socket{paths: paths}}
		defer client.Close()
		_, err := QueueOpen.Call(t.Context(), client, NameRequest{})
		return err
	}
	check(t, wire.ExpectBack(own, time.Now().Add(-time.Hour)))
	wantError(t, call(0, own), model.Unavailable, "start one with `xce agent`")

	check(t, wire.ExpectBack(own, time.Now().Add(time.Hour)))
	wantError(t, call(50*time.Millisecond, own, other), model.Unavailable, "it has just stopped") // not another cluster's answer
	answered := make(chan error)
	go func() { answered <- call(0, own) }()
	serveSocket(t, own, play(done))
	check(t, <-answered)
}

func newCluster(t *testing.T) (controller *pki.Identity, credential string) {
	credentials, err := pki.NewCluster("c1")
	check(t, err)
	controller, err = credentials.Identity()
	check(t, err)
	return controller, controller.Authority.Sign(pki.Token{Role: model.RoleClient, User: "ann", Expires: time.Now().Add(time.Hour)})
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func serveTLS(t *testing.T, identity *pki.Identity, handler http.Handler) string {
	listener := listen(t)
	serve(t, tls.NewListener(listener, identity.ServerTLS("h2")), handler)
	return listener.Addr().String()
}

func TestControllersAreTriedInTurn(t *testing.T) {
	t.Parallel()
	c1, credential := newCluster(t)
	frozen, healthy := listen(t), play(done)
	addrs := []string{frozen.Addr().String(), serveTLS(t, c1, play(noLeader)), serveTLS(t, c1, healthy)}
	_, err := QueueOpen.Call(t.Context(), clientOf(t, strings.Join(addrs, ", "), credential), NameRequest{})
	check(t, err)
	if got := healthy.headers("Authorization"); len(got) != 1 || got[0] != "Bearer "+credential {
		t.Errorf("the controller saw %q", got)
	}
}

func TestCredentialGoesOnlyToItsControllers(t *testing.T) {
	c1, credential := newCluster(t)
	stranger, _ := newCluster(t)
	key := pki.NewKey()
	request, err := key.Request()
	check(t, err)
	applicant, err := pki.ParseRequest(request)
	check(t, err)
	grant, err := c1.Authority.Issue(applicant, "w1", model.RoleWorker, 1)
	check(t, err)
	w1, err := pki.Credentials{Grant: grant, Key: key}.Identity()
	check(t, err)

	for cause, identity := range map[string]*pki.Identity{"another cluster": stranger, "the worker w1": w1} {
		server := play(done)
		_, err := QueueList.Call(t.Context(), clientOf(t, serveTLS(t, identity, server), credential), None{})
		wantError(t, err, model.Unauthenticated, cause)
		if len(server.headers("Authorization")) > 0 {
			t.Errorf("%s saw the credential", cause)
		}
	}
}

func TestBadAddressesAndCredentials(t *testing.T) {
	t.Setenv("XCE_CREDENTIAL", "")
	_, err := NewClient("127.0.0.1:1", "")
	wantError(t, err, model.Unauthenticated, "XCE_CREDENTIAL")
	_, err = NewClient("127.0.0.1:1", "secret")
	wantError(t, err, model.Unauthenticated, "malformed")
	for _, bad := range []string{"", "a:b", "a:0", "a:65535", "https://a:1", "a:1 b:2", "a:1,,b:2"} {
		_, err = wire.ParseAddresses(bad)
		wantError(t, err, model.Invalid, "HOST:PORT")
	}
	addrs, err := wire.ParseAddresses("c1, c2:80,::1,[::1]:9,")
	if got := strings.Join(addrs, " "); err != nil || got != "c1:7460 c2:80 [::1]:7460 [::1]:9" {
		t.Errorf("got %s, %v", got, err)
	}
}
