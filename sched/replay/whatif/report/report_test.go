package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
	"xce/sched/replay/whatif"
)

func TestPageIsBoundedAndInert(t *testing.T) {
	const hostile = `</title><script>alert("x")</script>`
	large := &whatif.Outcome{}
	for i := range 20_000 {
		at := model.Time(i) * model.Time(time.Minute)
		large.Jobs = append(large.Jobs, whatif.Job{User: fmt.Sprint(hostile, i), Queue: hostile, Submitted: at, Wait: time.Duration(at)})
		large.Samples = append(large.Samples, whatif.Sample{At: at, Levels: whatif.Levels{Busy: int64(i % 7), Capacity: 8}})
	}
	page := string(Page(hostile, hostile, Scenario{"Empty", &whatif.Outcome{}}, Scenario{"Large", large}))
	for _, bad := range []string{"<script", "NaN", "Inf", "%!", "http"} {
		if strings.Contains(page, bad) {
			t.Errorf("the page holds %q", bad)
		}
	}
	if len(page) > 100<<10 || strings.Count(page, "<svg") != 4 || !strings.Contains(page, "&lt;script&gt;") {
		t.Errorf("want four plots and the escaped names within 100 KB; got %d bytes:\n%.3000s", len(page), page)
	}
}

func TestMeansWeighByTime(t *testing.T) {
	samples := []whatif.Sample{{At: 0, Levels: whatif.Levels{Busy: 4}}, {At: 15, Levels: whatif.Levels{Busy: 2}}, {At: 25}}
	got := period{bin: 10}.means(samples, func(l whatif.Levels) int64 { return l.Busy })
	if fmt.Sprint(got[:4]) != "[4 3 1 0]" {
		t.Errorf("got %v, want [4 3 1 0]", got[:4])
	}
}
