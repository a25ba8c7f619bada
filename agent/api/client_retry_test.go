package api

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"xce/agent/wire"
	"xce/fsm/model"
)

// canned is a transport that gives its answers in turn, and then the last for ever.
type canned struct{ answers []wire.Answer }

func (s *canned) send(context.Context, wire.Message) (wire.Answer, bool, error) {
	answer := s.answers[0]
	if len(s.answers) > 1 {
		s.answers = s.answers[1:]
	}
	return answer, true, nil
}

func (*canned) close() {}

func cannedRefusal(status int, kind model.Kind, header http.Header) wire.Answer {
	body, _ := model.Encoding().Marshal(model.Error{Kind: kind, Message: string(kind)})
	return wire.Answer{Status: status, Header: header, Body: body}
}

func TestWhatARefusalMeansAfterEarlierTries(t *testing.T) {
	untouched := http.Header{wire.HeaderNoEffect: {"1"}}
	var (
		done     = wire.Answer{Status: http.StatusOK, Body: []byte{0xa0}}
		busy     = cannedRefusal(http.StatusTooManyRequests, model.Busy, untouched)
		veryBusy = cannedRefusal(http.StatusTooManyRequests, model.Busy, http.Header{wire.HeaderRetryAfter: {"3600"}})
		lost     = cannedRefusal(http.StatusServiceUnavailable, model.Unavailable, nil)
		revoked  = cannedRefusal(http.StatusUnauthorized, model.Unauthenticated, untouched)
	)
	for name, c := range map[string]struct {
		answers []wire.Answer
		want    model.Kind
	}{
		"busy for a while":      {[]wire.Answer{busy, busy, done}, ""},
		"busy past the timeout": {[]wire.Answer{veryBusy, done}, model.Busy},
		"busy after a doubt":    {[]wire.Answer{lost, veryBusy}, model.Unavailable},
		"revoked":               {[]wire.Answer{revoked}, model.Unauthenticated},
		"revoked after a doubt": {[]wire.Answer{lost, revoked}, model.Unavailable},
		"revoked on its way":    {[]wire.Answer{cannedRefusal(http.StatusUnauthorized, model.Unauthenticated, nil)}, model.Unavailable},
	} {
		client := &Client{transport: &canned{c.answers}}
		if strings.HasPrefix(name, "busy") && c.want != "" {
			client.Timeout = 50 * time.Millisecond
		}
		_, err := QueueOpen.Call(t.Context(), client, NameRequest{})
		if model.KindOf(err) != c.want || c.want == model.Unavailable && !strings.Contains(err.Error(), "outcome is unknown") {
			t.Errorf("%s: got %v, want kind %q", name, err, c.want)
		}
	}
}

func TestOutageThatWillOutlastACallEndsItEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled := cannedRefusal(http.StatusServiceUnavailable, model.Unavailable, http.Header{wire.HeaderRetryAfter: {"60"}, wire.HeaderNoEffect: {"1"}})
		call := func(timeout time.Duration, answers ...wire.Answer) (time.Duration, error) {
			began := time.Now()
			_, err := QueueOpen.Call(t.Context(), &Client{Timeout: timeout, transport: &canned{answers}}, NameRequest{})
			return time.Since(began).Truncate(time.Second), err
		}
		for timeout, want := range map[time.Duration]time.Duration{DefaultTimeout: longOutageGrace, time.Minute: time.Minute} {
			if took, err := call(timeout, stalled); took != want || model.KindOf(err) != model.Unavailable || strings.Contains(err.Error(), "unknown") {
				t.Errorf("with a timeout of %v, it gave %v after %v", timeout, err, took)
			}
		}
		if _, err := call(DefaultTimeout, stalled, stalled, wire.Answer{Status: http.StatusOK, Body: []byte{0xa0}}); err != nil {
			t.Errorf("just as the outage ended, it gave %v", err)
		}
	})
}
