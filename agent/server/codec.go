package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"mime"
	"net/http"

	"xce/agent/api"
	"xce/agent/wire"
	"xce/fsm/model"
)

const (
	// queryType is the content type of a GET's query, which travels to the leader as a body.
	queryType = "application/vnd.xce.query"
	// curlType is what curl -d and Python's urllib call any body, unless told otherwise.
	curlType = "application/x-www-form-urlencoded"

	maxIdempotencyKey = 255
)

// httpError is a refusal for which HTTP has a more exact status than its kind's.
type httpError struct {
	error
	status int
	allow  string // the methods that would do
}

func (e httpError) Unwrap() error { return e.error }

// envelope vets a request's method and headers. The message has no body yet,
// and has only the headers that may be passed on.
func envelope(r *http.Request) (wire.Message, error) {
	message := wire.Message{Path: r.URL.Path, Header: http.Header{"Content-Type": {wire.JSON}}}
	given := r.Header.Get("Content-Type")
	switch kind, _, _ := mime.ParseMediaType(given); {
	case r.Method == http.MethodGet && r.ContentLength != 0:
		return message, invalid("a GET takes its fields in the query, not in a body; use POST")
	case r.Method == http.MethodGet:
		message.Header.Set("Content-Type", queryType)
	case r.Method != http.MethodPost:
		return message, httpError{invalid("method %.20q is not understood; use POST, or GET to read", r.Method), http.StatusMethodNotAllowed, "GET, POST"}
	case r.URL.RawQuery != "":
		return message, invalid("a POST takes its fields in a JSON body, not in the query")
	case kind == wire.CBOR, kind == queryType:
		message.Header.Set("Content-Type", kind)
	case kind != wire.JSON && kind != curlType && given != "":
		return message, httpError{error: invalid("content type %.60q is not understood; send %s or %s", given, wire.JSON, wire.CBOR), status: http.StatusUnsupportedMediaType}
	}
	return message, passIdentifier(r.Header, message.Header)
}

// passIdentifier gives every message the means by which a repeat of it is known.
func passIdentifier(from, to http.Header) error {
	id, key := from.Get(wire.HeaderRequestID), from.Get(wire.HeaderIdempotencyKey)
	switch {
	case key != "" && id != "":
		return invalid("give either %s or %s", wire.HeaderIdempotencyKey, wire.HeaderRequestID)
	case key != "":
		to.Set(wire.HeaderIdempotencyKey, key)
		return checkText(wire.HeaderIdempotencyKey, key, maxIdempotencyKey)
	case id == "":
		id = wire.NewRequestID().String()
	}
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != len(wire.RequestID{}) {
		return invalid("%s must be 32 hexadecimal digits; %s takes any text", wire.HeaderRequestID, wire.HeaderIdempotencyKey)
	}
	to.Set(wire.HeaderRequestID, id)
	return nil
}

// requestID takes in the route and the body with a caller's own key, so that a
// key that is used again by mistake never swallows a different request.
func requestID(message wire.Message) (id wire.RequestID) {
	if key := message.Header.Get(wire.HeaderIdempotencyKey); key != "" {
		hash := sha256.New()
		fmt.Fprintf(hash, "%s\n%s\n", message.Path, key)
		hash.Write(message.Body)
		return wire.RequestID(hash.Sum(nil))
	}
	_, _ = hex.Decode(id[:], []byte(message.Header.Get(wire.HeaderRequestID))) // envelope vetted it
	return id
}

func isCBOR(message wire.Message) bool { return message.Header.Get("Content-Type") == wire.CBOR }

func isQuery(message wire.Message) bool { return message.Header.Get("Content-Type") == queryType }

// decode reads the body of a POST. It refuses what it does not know, so that a
// request is never half obeyed. An empty body is an empty request.
func decode(message wire.Message, into any) error {
	switch {
	case isQuery(message):
		return httpError{invalid("%s takes POST, with its fields in a JSON body", message.Path), http.StatusMethodNotAllowed, http.MethodPost}
	case len(message.Body) == 0:
		return nil
	case !isCBOR(message):
		return decodeJSON(message.Body, into)
	}
	if err := model.Decoding().Unmarshal(message.Body, into); err != nil {
		return invalid("%s: %.200s", wire.TooNew, err.Error())
	}
	return nil
}

// respond encodes a reply, or else err: in CBOR if the message was, and else in JSON.
func respond(to wire.Message, reply any, err error) wire.Answer {
	answer := wire.Answer{Status: http.StatusOK, Header: http.Header{"Content-Type": {wire.JSON}}}
	if err != nil {
		refusal := model.Error{Kind: cmp.Or(model.KindOf(err), api.KindInternal), Message: err.Error()}
		answer.Status, reply = statusOf(refusal.Kind), refusal
		if exact, ok := errors.AsType[httpError](err); ok {
			answer.Status = exact.status
			answer.Header.Set("Allow", exact.allow)
		}
		switch refusal.Kind {
		case model.Busy, model.Unavailable:
			answer.Header.Set(wire.HeaderRetryAfter, "1")
		case model.Unauthenticated:
			answer.Header.Set("WWW-Authenticate", "Bearer")
		}
	}
	if isCBOR(to) {
		answer.Header.Set("Content-Type", wire.CBOR)
		answer.Body, err = model.Encoding().Marshal(reply)
	} else {
		answer.Body, err = encodeJSON(reply)
	}
	if err != nil {
		return respond(to, nil, err)
	}
	return answer
}

// turnAway refuses a message that no handler has seen.
func turnAway(message wire.Message, err error) wire.Answer {
	answer := respond(message, nil, err)
	answer.Header.Set(wire.HeaderUntouched, "1")
	return answer
}

func statusOf(kind model.Kind) int {
	switch kind {
	case model.Invalid:
		return http.StatusBadRequest
	case model.NotFound:
		return http.StatusNotFound
	case model.Unauthenticated:
		return http.StatusUnauthorized
	case model.Forbidden:
		return http.StatusForbidden
	case model.Conflict:
		return http.StatusConflict
	case model.Removed, model.Expired:
		return http.StatusGone
	case model.Busy:
		return http.StatusTooManyRequests
	case model.Unavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
