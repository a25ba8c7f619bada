package listen

import (
	"crypto/rand"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"xce/agent/server/expect"
)

func TestOnlyAStaleSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	live, err := listenUnix("socket")
	expect.NoError(t, err)
	if _, err := listenUnix("socket"); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("over a live socket: %v", err)
	}
	live.(*net.UnixListener).SetUnlinkOnClose(false)
	expect.NoError(t, live.Close())
	fresh, err := listenUnix("socket")
	expect.NoError(t, err)
	defer fresh.Close()
	if info, err := os.Stat("socket"); err != nil || info.Mode().Perm() != 0o666 {
		t.Errorf("the socket is %v, %v", info, err)
	}

	expect.NoError(t, os.WriteFile("notes", []byte("kept"), 0o600))
	_, err = listenUnix("notes")
	if data, _ := os.ReadFile("notes"); err == nil || string(data) != "kept" {
		t.Errorf("over a file: %v, and it holds %q", err, data)
	}
}

func TestSocketClosesConnectionsPastTheLimit(t *testing.T) {
	listener, err := net.Listen("unix", "@"+rand.Text())
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{ConnState: newConnCounter(1).track, Handler: http.NotFoundHandler()}
	go func() { _ = server.Serve(listener) }()
	defer server.Close()
	ask := func() (net.Conn, bool) {
		conn, err := net.Dial("unix", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write([]byte("GET / HTTP/1.1\r\nHost: xce\r\n\r\n"))
		_, err = conn.Read(make([]byte, 1))
		return conn, err == nil
	}
	first, served := ask()
	second, servedToo := ask()
	if !served || servedToo {
		t.Fatalf("served the first: %v; the second: %v", served, servedToo)
	}
	first.Close()
	second.Close()
	for served = false; !served; first.Close() {
		first, served = ask()
	}
}
