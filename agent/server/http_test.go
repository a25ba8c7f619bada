package server

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

// curl sends a request to a peer's socket, and returns the status, the headers and the body as text.
func (p *peer) curl(method, target, body string, headers ...string) string {
	client := &http.Client{Transport: &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", p.socket) },
	}}
	defer client.CloseIdleConnections()
	request, err := http.NewRequest(method, "http://xce"+target, strings.NewReader(body))
	expect.NoError(p.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	expect.NoError(p.t, err)
	defer response.Body.Close()
	var text strings.Builder
	expect.NoError(p.t, response.Header.Write(&text))
	_, err = io.Copy(&text, response.Body)
	expect.NoError(p.t, err)
	return response.Status + "\n" + text.String()
}

func TestRequestsAsPeopleTypeThem(t *testing.T) {
	c1 := foundPeer(t)
	for _, c := range []struct{ method, target, body, status, words string }{
		{"GET", "/v1/job/list", "", "200", `"jobs":[]`},
		{"POST", "/v1/job/submit", "\ufeff{\"args\":[\"true\"],\"dir\":\"/\",\"hold\":true}\r\n", "200", `"ids":["1"]`},
		{"GET", "/v1/job/list?all&states=HOLD,RUN&ids=7&ids=1", "", "200", `"state":"HOLD"`},
		{"GET", "/v1/job/show?id=2", "", "404", `"kind":"not-found"`},
		{"GET", "/v1/job/list?usr=ann", "", "400", `did you mean \"user\"`},
		{"GET", "/v1/job/list?all=yes", "", "400", "true or false"},
		{"GET", "/v1/job/list?user=ann&user=bob", "", "400", "2 times"},
		{"GET", "/v1/job/wait?ids=1&timeout=NaN", "", "400", "takes a number"},
		{"GET", "/v1/job/list?user=%zz", "", "400", "malformed"},
		{"GET", "/v1/job/list", "{}", "400", "use POST"},
		{"GET", "/v1/job/control?action=kill&all", "", "405", "Allow: POST"},
		{"GET", "/v1/cluster/leave", "", "405", "Allow: POST"},
		{"GET", "/v1/token/create?role=client", "", "405", "Allow: POST"},
		{"DELETE", "/v1/job/show", "", "405", "Allow: GET, POST"},
		{"POST", "/v1/job/list?all", "", "400", "not in the query"},
		{"POST", "/v1/job/list", "all=true", "400", "not a JSON object"},
		{"POST", "/v1/job/list", "[]", "400", "takes an object"},
		{"POST", "/v1/job/show", `{"id":1}`, "400", `\"id\" has a JSON number where it takes a string`},
		{"POST", "/v1/job/submit", `{"mem":"4G"}`, "400", `\"mem\" has a JSON string where it takes a whole number`},
		{"POST", "/v1/job/submit", `{"begin":"noon"}`, "400", "such as 2030"},
		{"POST", "/v1/job/submit", "{\"name\":\"\xe9\"}", "400", "not UTF-8"},
		{"POST", "/v1/worker/list", `{"name":"w1"}`, "400", "takes none"},
		{"POST", "/v1/cluster/status", "", "200", `"leader":"c1"`},
		{"POST", "/v1/job/control", `{"action":"kill","ids":["9"],"ids":["1"]}`, "400", `\"ids\" is given twice`},
		{"POST", "/v1/job/control", `{"action":"hold","ids":["1"],"ACTION":"kill"}`, "400", `\"action\" is given twice`},
		{"POST", "/v1/job/submit", `{"labels":{"a":"1","A":"2","b":"3","b":"4"}}`, "400", `\"b\" is given twice`},
		{"POST", "/v1/config/check", `{"files":[{"name":"a"},{"name":"b","data":"","data":""}]}`, "400", `\"data\" is given twice`},
		{"POST", "/v1/cluster/status", "{}{}", "400", "more follows"},
		{"POST", "/v1/cluster/remove", `{"name":"w9"}`, "404", `"kind":"not-found"`},
		{"POST", "/v1/cluster/remove", `{"name":"c1"}`, "409", `"kind":"conflict"`},
		{"POST", "/v1/token/create", `{"role":"worker","ttl":1e300}`, "400", "100 years"},
		{"POST", "/v1/step/kill", `{"id":"1","step":1}`, "400", "with the serial"},
		{"GET", "/v1/step/wait?id=1&step=1", "", "400", "with the serial"},
		{"GET", "/v1/step/wait?id=1&serial=1&after=1", "", "400", "either"},
		{"POST", "/v2/job/list", "{}", "404", "no route"},
		{"GET", "/v1/job/list", "", "200", `"state":"HOLD"`}, // nothing above has killed it
	} {
		if got := c1.curl(c.method, c.target, c.body); !strings.HasPrefix(got, c.status) || !strings.Contains(got, c.words) {
			t.Errorf("%s %s %s: want %s with %s, got %s", c.method, c.target, c.body, c.status, c.words, got)
		}
	}
}

func TestHeadersThatAreRefused(t *testing.T) {
	c1 := foundPeer(t)
	for header, want := range map[string]string{
		"Content-Type: application/json; charset=utf-8":                          "200 OK",
		"Content-Type: text/plain":                                               "415 Unsupported",
		"Authorization: bearer " + c1.token(model.RoleClient, "root", time.Hour): "takes no token",
		"Idempotency-Key: " + strings.Repeat("k", 256):                           "limit of 255",
		"Xce-Request-Id: 17":                                                     "32 hexadecimal digits",
	} {
		if got := c1.curl("POST", api.WhoAmI.Path, "{}", header); !strings.Contains(got, want) {
			t.Errorf("%s: want %s, got %s", header, want, got)
		}
	}
}

func TestPlainHTTPAtThePortIsToldToUseTLS(t *testing.T) {
	response, err := new(http.Transport).RoundTrip(&http.Request{URL: &url.URL{Scheme: "http", Host: foundPeer(t).Addr}, Header: http.Header{}})
	expect.NoError(t, err)
	defer response.Body.Close()
	var refusal model.Error
	expect.NoError(t, json.NewDecoder(response.Body).Decode(&refusal))
	expect.Refusal(t, &refusal, model.Invalid, "use https")
}

func TestAnIdempotencyKeyCoversOneRequest(t *testing.T) {
	c1 := foundPeer(t)
	for _, c := range []struct{ key, command, id string }{
		{"monday", "true", "1"}, {"monday", "true", "1"}, {"monday", "false", "2"}, {"tuesday", "true", "3"}, {"", "true", "4"}, {"", "true", "5"},
	} {
		got := c1.curl("POST", api.JobSubmit.Path, `{"dir":"/","args":["`+c.command+`"]}`, "Idempotency-Key: "+c.key)
		if !strings.Contains(got, `"ids":["`+c.id+`"]`) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
