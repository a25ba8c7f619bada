// Package clitest runs xce's commands against a fake agent, for tests.
package clitest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"xce/agent/api"
	"xce/cli"
	"xce/cli/base"
	"xce/fsm/model"
)

// agent is a fake agent, which answers on a socket as a test tells it to. Handlers run one at a time.
type agent struct {
	t      *testing.T
	Socket string
	mux    *http.ServeMux
	Mu     sync.Mutex
	Stdin  string
}

// NewAgent starts a fake agent, and points XCE_ADDR at it until the test ends.
func NewAgent(t *testing.T) *agent {
	dir, err := os.MkdirTemp("", "xce") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	f := &agent{t: t, Socket: filepath.Join(dir, "xce.sock"), mux: http.NewServeMux()}
	listener, err := net.Listen("unix", f.Socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: f.mux}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	t.Cleanup(func() {
		_ = server.Close()
		_ = os.RemoveAll(dir)
	})
	t.Setenv("XCE_ADDR", f.Socket)
	return f
}

// On sets the handler of an endpoint.
func On[Request, Reply any](f *agent, endpoint api.Endpoint[Request, Reply], handle func(Request) (Reply, error)) {
	f.mux.HandleFunc(endpoint.Path, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body, err := io.ReadAll(r.Body)
		if err != nil || model.Decoding().Unmarshal(body, &request) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		f.Mu.Lock()
		reply, err := handle(request)
		f.Mu.Unlock()
		var answer any = reply
		if err != nil {
			status := http.StatusBadRequest
			if base.IsUnavailable(err) {
				status = http.StatusServiceUnavailable
			}
			w.WriteHeader(status)
			answer = err
		}
		_ = model.Encoding().NewEncoder(w).Encode(answer)
	})
}

// Always gives the same reply to every call of an endpoint, and returns a function that lists the requests.
func Always[Request, Reply any](f *agent, endpoint api.Endpoint[Request, Reply], reply Reply) func() []Request {
	var requests []Request
	On(f, endpoint, func(request Request) (Reply, error) {
		requests = append(requests, request)
		return reply, nil
	})
	return func() []Request {
		f.Mu.Lock()
		defer f.Mu.Unlock()
		return requests
	}
}

// Expect runs a command line, checks its exit status and that its stderr holds
// a message, and returns its stdout.
func (f *agent) Expect(status int, message, line string, more ...string) string {
	f.t.Helper()
	stdout, err := f.try(status, message, append(strings.Fields(line), more...))
	if err != nil {
		f.t.Error(err)
	}
	return stdout
}

// ExpectAtTimeout is Expect for a command that must hear from the agent before its --timeout passes. The timeout starts
// short, and is raised for as long as the machine is too slow.
func (f *agent) ExpectAtTimeout(status int, message, line string) {
	f.t.Helper()
	var err error
	for timeout := 50 * time.Millisecond; timeout < time.Minute; timeout *= 4 {
		if _, err = f.try(status, message, append(strings.Fields(line), "--timeout", timeout.String())); err == nil {
			return
		}
	}
	f.t.Error(err)
}

func (f *agent) try(status int, message string, args []string) (string, error) {
	var stdout, stderr bytes.Buffer
	got := cli.Run(args, strings.NewReader(f.Stdin), &stdout, &stderr)
	if got != status || !strings.Contains(stderr.String(), message) || message == "" && stderr.Len() > 0 {
		return stdout.String(), fmt.Errorf("xce %q: exit %d with %q, want %d with %q", args, got, &stderr, status, message)
	}
	return stdout.String(), nil
}

// Equal fails the test if two values differ.
func Equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// AsJSON returns a value as compact JSON.
func AsJSON(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
