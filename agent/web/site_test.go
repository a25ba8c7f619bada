package web

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"xce/agent/pki"
	"xce/agent/server"
	"xce/agent/server/rpc"
)

// fakeRemoteListener is a listener on loopback that reports a routable address.
type fakeRemoteListener struct{ net.Listener }

func (l fakeRemoteListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 7480}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOnlyTLSIsServedOffLoopback(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	node := server.New(rpc.Config{Identity: must(must(pki.NewCluster("c1")).Identity())})
	site := &Site{config: Config{Addr: "192.0.2.1:7480"}, log: hclog.NewNullLogger(), listener: fakeRemoteListener{listener}}
	site.Use(node)
	site.serve()
	defer site.Close()

	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: node.Identity.Pin.ClientTLS(pki.Want{Name: "c1"})}}
	for scheme, want := range map[string]int{"http": http.StatusBadRequest, "https": http.StatusUnauthorized} {
		response, err := client.Get(scheme + "://" + listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s is answered with %s", scheme, response.Status)
		}
	}
	link, notes := site.link(node, "secret")
	if link != "https://192.0.2.1:7480/signin?key=secret" || len(notes) != 1 || !strings.Contains(notes[0], "fingerprint") {
		t.Errorf("the link is %s, with the notes %q", link, notes)
	}
	if !site.cookie(node, "session").Secure {
		t.Error("the cookie could be sent in the clear")
	}
}

// No address that is accepted sends a link in the clear, or to a path.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"https://xce.example.org/", "http://localhost:80", "http://a", "https://a/b", "https://u@a", "HTTPS://[::1]:1?"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		site, err := ParseURL(text)
		if err != nil {
			return
		}
		again, err := ParseURL(site.String())
		if err != nil || *again != *site || site.Path != "" || site.Scheme != "https" && !isLoopback(site.Hostname()) {
			t.Fatalf("%q is %s, and then %v, %v", text, site, again, err)
		}
	})
}
