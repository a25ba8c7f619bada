package ratelimit

import (
	"bytes"
	"io"
	"net/http"
	"sync"

	"xce/agent/server/codec"
	"xce/agent/wire"
	"xce/fsm/model"
)

const (
	// smallBodyBytes is the size up to which a body is not counted, so a user at the limit can still kill a job.
	smallBodyBytes = 64 << 10
	// maxOpenBytes bounds the total size of one sender's larger requests that are in progress.
	maxOpenBytes = 256 << 20
)

// Bodies reads requests' bodies, and limits the bytes that each sender has in progress. A large body counts from before
// it arrives until it is answered, since a sender could send thousands slowly.
type Bodies struct {
	mu   sync.Mutex
	held map[string]int64 // bytes in progress, by sender
}

// Read returns a request's body or, for a GET, its query. The caller must call release, even after an error.
func (b *Bodies) Read(in *http.Request, sender string) (_ []byte, release func(), err error) {
	release = func() {}
	switch {
	case in.Method == http.MethodGet:
		return []byte(in.URL.RawQuery), release, nil
	case in.ContentLength > wire.MaxRequest:
		return nil, release, errTooLarge()
	}
	var body bytes.Buffer
	if _, err = body.ReadFrom(io.LimitReader(in.Body, smallBodyBytes+1)); err == nil && body.Len() > smallBodyBytes {
		size := in.ContentLength
		if size < 0 {
			size = wire.MaxRequest
		}
		if !b.add(sender, size) {
			return nil, release, model.Errorf(model.Busy, "you are at the limit of %d MB of requests at once; send fewer at a time", maxOpenBytes>>20)
		}
		release = func() { b.add(sender, -size) }
		_, err = body.ReadFrom(io.LimitReader(in.Body, wire.MaxRequest-smallBodyBytes))
	}
	switch {
	case err != nil:
		return nil, release, model.Errorf(model.Unavailable, "the request did not arrive whole: %s", wire.Cause(err))
	case body.Len() > wire.MaxRequest:
		return nil, release, errTooLarge()
	}
	return body.Bytes(), release, nil
}

// add changes a sender's total, and reports false if that would exceed the limit.
func (b *Bodies) add(sender string, size int64) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.held == nil {
		b.held = map[string]int64{}
	}
	if b.held[sender]+size > maxOpenBytes {
		return false
	}
	if b.held[sender] += size; b.held[sender] == 0 {
		delete(b.held, sender)
	}
	return true
}

func errTooLarge() error {
	return codec.WithStatus(wire.ErrTooLarge(), http.StatusRequestEntityTooLarge)
}
