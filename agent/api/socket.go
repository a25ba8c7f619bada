package api

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"xce/fsm/model"
)

// SystemSocket is the default socket of root's agent.
const SystemSocket = "/run/xce/xce.sock"

// MaxSocketPath is the longest path that the kernel lets a socket have.
const MaxSocketPath = 107

// UserDir is where an agent that is not root keeps its data and its socket by
// default. It is empty if there is no home directory.
func UserDir() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local/state/xce")
}

// DefaultSocket is where the calling user's own agent listens by default.
func DefaultSocket() string {
	if dir := UserDir(); os.Geteuid() != 0 && dir != "" {
		return filepath.Join(dir, "xce.sock")
	}
	return SystemSocket
}

// ReturnTime is how long after an agent has stopped commands wait for the next.
const ReturnTime = 5 * time.Second

// noteSuffix names the file beside a socket whose time says until when an agent is expected.
const noteSuffix = ".back"

// ExpectBack tells commands that find no agent at a socket to wait for one until
// a given time. The note is never removed, so none can miss both it and the next agent.
func ExpectBack(socket string, by time.Time) error {
	path := socket + noteSuffix
	_ = os.Remove(path) // with O_EXCL, so that no link is followed in a shared folder
	note, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return cmp.Or(note.Close(), os.Chtimes(path, by, by))
}

func expectedBack(socket string) bool {
	note, err := os.Lstat(socket + noteSuffix)
	return err == nil && time.Now().Before(note.ModTime())
}

// socket reaches the local agent. It speaks HTTP/1.1 on the caller's goroutine,
// because most commands make one call and exit.
type socket struct {
	mu      sync.Mutex
	paths   []string // tried in turn; only one is left once an agent has been reached
	reached bool
	idle    []*socketConn
}

type socketConn struct {
	net.Conn
	reader *bufio.Reader
}

func (s *socket) send(ctx context.Context, message Message) (Answer, bool, error) {
	conn, err := s.connect()
	if err != nil {
		return Answer{}, false, err
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	answer, sent, err := conn.exchange(message.request(ctx, "http", "xce"))

	s.mu.Lock()
	defer s.mu.Unlock()
	if stop() && err == nil {
		s.idle = append(s.idle, conn)
	} else {
		_ = conn.Close()
	}
	if err != nil {
		err = fmt.Errorf("the agent at %s: %s", s.paths[0], Cause(err))
	}
	return answer, sent, err
}

func (c *socketConn) exchange(request *http.Request) (answer Answer, sent bool, err error) {
	if err := request.Write(c); err != nil {
		return Answer{}, false, err // an agent acts only on a whole request
	}
	response, err := http.ReadResponse(c.reader, request)
	if err != nil {
		return Answer{}, true, err
	}
	answer, err = readAnswer(response)
	return answer, true, err
}

func (s *socket) connect() (*socketConn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		conn := s.idle[last]
		s.idle = s.idle[:last]
		return conn, nil
	}
	var refused error
	for _, path := range s.paths {
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path})
		switch {
		case err == nil:
			s.paths, s.reached = []string{path}, true // a retry must not go to another cluster
			return &socketConn{conn, bufio.NewReader(conn)}, nil
		case s.reached || errors.Is(err, syscall.EAGAIN): // restarting, or busy
			return nil, fmt.Errorf("the agent at %s: %s", path, Cause(err))
		case expectedBack(path):
			return nil, fmt.Errorf("no agent is running at %s; it has just stopped", path)
		case errors.Is(err, os.ErrPermission):
			refused = model.Errorf(model.Unavailable,
				"no permission to reach the agent at %s; the folders above it must be open to you", path)
		}
	}
	if refused != nil {
		return nil, refused
	}
	return nil, model.Errorf(model.Unavailable,
		"no agent is running at %s; start one with `xce agent`, or name another with --addr or XCE_ADDR",
		strings.Join(s.paths, " or "))
}

func (s *socket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.idle {
		_ = conn.Close()
	}
	s.idle = nil
}

func defaultSockets() []string { return slices.Compact([]string{DefaultSocket(), SystemSocket}) }
