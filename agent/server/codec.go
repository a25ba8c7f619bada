package server

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"strconv"

	"xce/agent/api"
	"xce/fsm/model"
)

// internal is the kind of an error that is no fault of the caller's.
const internal model.Kind = "internal"

// envelope vets a request's method and headers. The message has no body yet,
// and has only the headers that may be passed on.
func envelope(r *http.Request) (api.Message, error) {
	message := api.Message{Path: r.URL.Path, Header: http.Header{"Content-Type": {api.JSON}}}
	given := r.Header.Get("Content-Type")
	switch kind, _, _ := mime.ParseMediaType(given); {
	case kind == api.CBOR:
		message.Header.Set("Content-Type", api.CBOR)
	case kind != api.JSON && given != "":
		return message, model.Errorf(model.Invalid, "content type %.60q is not understood; send %s or %s", given, api.JSON, api.CBOR)
	}
	if r.Method != http.MethodPost {
		return message, model.Errorf(model.Invalid, "method %.20q is not understood; every route takes POST", r.Method)
	}

	id := r.Header.Get(api.HeaderRequestID)
	if id == "" {
		id = api.NewRequestID().String()
	}
	if raw, err := hex.DecodeString(id); err != nil || len(raw) != len(api.RequestID{}) {
		return message, model.Errorf(model.Invalid, "%s must be 32 hexadecimal digits", api.HeaderRequestID)
	}
	message.Header.Set(api.HeaderRequestID, id)
	return message, nil
}

func requestID(message api.Message) (id api.RequestID) {
	_, _ = hex.Decode(id[:], []byte(message.Header.Get(api.HeaderRequestID))) // envelope vetted it
	return id
}

func readBody(r *http.Request) ([]byte, error) {
	if r.ContentLength > api.MaxRequest {
		return nil, api.ErrTooLarge()
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, api.MaxRequest+1))
	if err != nil {
		return nil, model.Errorf(model.Unavailable, "the request did not arrive whole: %s", api.Cause(err))
	}
	if len(body) > api.MaxRequest {
		return nil, api.ErrTooLarge()
	}
	return body, nil
}

func isCBOR(message api.Message) bool { return message.Header.Get("Content-Type") == api.CBOR }

// decode refuses what it does not know, so that a request is never half obeyed.
// An empty body is an empty request.
func decode(message api.Message, into any) (err error) {
	switch {
	case len(message.Body) == 0:
	case isCBOR(message):
		err = model.Decoding().Unmarshal(message.Body, into)
	default:
		decoder := json.NewDecoder(bytes.NewReader(message.Body))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(into); err == nil && len(bytes.TrimSpace(message.Body[decoder.InputOffset():])) > 0 {
			err = errors.New("more follows the JSON value")
		}
	}
	if err != nil {
		return model.Errorf(model.Invalid, "the request is malformed, or is for a newer version of xce: %.200s", err.Error())
	}
	return nil
}

// respond encodes a reply, or else err, as the message was encoded.
func respond(to api.Message, reply any, err error) api.Answer {
	answer := api.Answer{Status: http.StatusOK, Header: http.Header{"Content-Type": to.Header["Content-Type"]}}
	if err != nil {
		refusal := model.Error{Kind: model.KindOf(err), Message: err.Error()}
		if refusal.Kind == "" {
			refusal.Kind = internal
		}
		answer.Status, reply = statusOf(refusal.Kind), refusal
		if refusal.Kind == model.Busy {
			answer.Header.Set(api.HeaderRetryAfter, "1")
		}
	}
	if isCBOR(to) {
		answer.Body, err = model.Encoding().Marshal(reply)
	} else {
		answer.Body, err = json.Marshal(reply)
	}
	if err != nil {
		return respond(to, nil, err)
	}
	return answer
}

// turnAway refuses a message that no handler has seen.
func turnAway(message api.Message, err error) api.Answer {
	answer := respond(message, nil, err)
	answer.Header.Set(api.HeaderUntouched, "1")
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
	case model.Removed:
		return http.StatusGone
	case model.Busy:
		return http.StatusTooManyRequests
	case model.Unavailable:
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

// answering adapts a function that returns an answer to net/http.
type answering func(*http.Request) api.Answer

func (f answering) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := f(r)
	for _, name := range []string{"Content-Type", api.HeaderUntouched, api.HeaderLeader, api.HeaderRetryAfter} {
		if value := answer.Header.Get(name); value != "" {
			w.Header().Set(name, value)
		}
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.Body)))
	w.WriteHeader(answer.Status)
	_, _ = w.Write(answer.Body) // a caller that has gone will ask again
}

func unknownRoute(path string) error {
	return model.Errorf(model.Invalid, "there is no route %.80q; check its spelling, and that the agent is as new as the client", path)
}
