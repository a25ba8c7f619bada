package api

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
)

// canned is a transport that gives its answers in turn, and then the last for ever.
type canned struct{ answers []Answer }

func (s *canned) send(context.Context, Message) (Answer, bool, error) {
	answer := s.answers[0]
	if len(s.answers) > 1 {
		s.answers = s.answers[1:]
	}
	return answer, true, nil
}

func (*canned) close() {}

func cannedRefusal(status int, kind model.Kind, header http.Header) Answer {
	body, _ := model.Encoding().Marshal(model.Error{Kind: kind, Message: string(kind)})
	return Answer{Status: status, Header: header, Body: body}
}

func TestWhatARefusalMeansAfterEarlierTries(t *testing.T) {
	untouched := http.Header{HeaderUntouched: {"1"}}
	var (
		done     = Answer{Status: http.StatusOK, Body: []byte{0xa0}}
		busy     = cannedRefusal(http.StatusTooManyRequests, model.Busy, untouched)
		veryBusy = cannedRefusal(http.StatusTooManyRequests, model.Busy, http.Header{HeaderRetryAfter: {"3600"}})
		lost     = cannedRefusal(http.StatusServiceUnavailable, model.Unavailable, nil)
		revoked  = cannedRefusal(http.StatusUnauthorized, model.Unauthenticated, untouched)
	)
	for name, c := range map[string]struct {
		answers []Answer
		want    model.Kind
	}{
		"busy for a while":      {[]Answer{busy, busy, done}, ""},
		"busy past the timeout": {[]Answer{veryBusy, done}, model.Busy},
		"busy after a doubt":    {[]Answer{lost, veryBusy}, model.Unavailable},
		"revoked":               {[]Answer{revoked}, model.Unauthenticated},
		"revoked after a doubt": {[]Answer{lost, revoked}, model.Unavailable},
		"revoked on its way":    {[]Answer{cannedRefusal(http.StatusUnauthorized, model.Unauthenticated, nil)}, model.Unavailable},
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
