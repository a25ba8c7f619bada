package dashboard

import (
	"testing"
	"time"

	"xce/agent/api"
)

func TestHistoryKeepsMeansForAWeek(t *testing.T) {
	var h history
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for i := range 8 * 24 * 60 {
		now = now.Add(time.Minute)
		h.add(api.Sample{Waiting: int64(i % 2 * 10), Slots: api.Resource{Total: 8, Used: 3}}, now)
	}
	for span, want := range map[api.Seconds]int{0: 61, 600: 11, 86400: 721, 604800: 673} {
		if got, err := h.read(api.HistoryRequest{Span: span}, now); err != nil || len(got.Samples) != want {
			t.Errorf("a span of %v has %d samples (%v), want %d", span, len(got.Samples), err, want)
		}
	}
	if kept := len(h.byResolution[0]) + len(h.byResolution[1]) + len(h.byResolution[2]); kept != 61+721+673 {
		t.Errorf("%d buckets are kept", kept)
	}
	day, _ := h.read(api.HistoryRequest{Span: 86400}, now)
	if mean := day.Samples[1]; day.Step != 120 || mean.Waiting != 5 || mean.Slots != (api.Resource{Total: 8, Used: 3}) {
		t.Errorf("a step of %v has the mean %+v", day.Step, mean)
	}
	for _, span := range []api.Seconds{-1, 604801} {
		if _, err := h.read(api.HistoryRequest{Span: span}, now); err == nil {
			t.Errorf("a span of %v is accepted", span)
		}
	}

	now = now.Add(-30 * time.Minute)
	h.add(api.Sample{}, now)
	if hour, _ := h.read(api.HistoryRequest{}, now); !hour.Samples[len(hour.Samples)-1].Time.Equal(now) {
		t.Errorf("after the clock was set back to %v, the last sample is %+v", now, hour.Samples[len(hour.Samples)-1])
	}
}
