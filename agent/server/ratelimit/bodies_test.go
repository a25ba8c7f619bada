package ratelimit

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"xce/agent/server/expect"
	"xce/agent/wire"
	"xce/fsm/model"
)

func bodyOf(size int, stated bool) *http.Request {
	in := &http.Request{Method: http.MethodPost, ContentLength: -1, Body: io.NopCloser(bytes.NewReader(make([]byte, size)))}
	if stated {
		in.ContentLength = int64(size)
	}
	return in
}

func TestBodyIsBounded(t *testing.T) {
	for size, fits := range map[int]bool{0: true, smallBodyBytes: true, smallBodyBytes + 1: true, wire.MaxRequest: true, wire.MaxRequest + 1: false} {
		for _, stated := range []bool{true, false} {
			if body, _, err := new(Bodies).Read(bodyOf(size, stated), "ann"); (err == nil) != fits || fits && len(body) != size {
				t.Errorf("of %d bytes, %d were read: %v", size, len(body), err)
			}
		}
	}
}

func TestLargeBodiesAreBoundedForEachSender(t *testing.T) {
	var limiter Bodies
	var releases []func()
	read := func(sender string, size int) error {
		_, release, err := limiter.Read(bodyOf(size, false), sender)
		releases = append(releases, release)
		return err
	}
	for range maxOpenBytes / wire.MaxRequest {
		expect.NoError(t, read("ann", smallBodyBytes+1))
	}
	expect.Refusal(t, read("ann", smallBodyBytes+1), model.Busy, "256 MB")
	expect.NoError(t, read("ann", smallBodyBytes))
	expect.NoError(t, read("bo", smallBodyBytes+1))
	for _, release := range releases {
		release()
	}
	if len(limiter.held) != 0 {
		t.Errorf("with no request open, it holds %v", limiter.held)
	}
}
