package attach

import (
	"strings"
	"sync"
	"testing"
)

// rankWriter always has a line to end.
type rankWriter struct{ *strings.Builder }

func (rankWriter) MidLine() bool { return true }

func TestUnendedLastLinesOfRanksStayApart(t *testing.T) {
	const ranks = 20000
	var text strings.Builder
	var all sync.WaitGroup
	shared := &output{}
	for range ranks {
		all.Go(func() {
			s := stream{output: shared, to: rankWriter{&text}, byLine: true}
			s.write([]byte("x"))
			s.close()
		})
	}
	all.Wait()
	if text.String() != strings.Repeat("x\n", ranks) {
		t.Errorf("%d lines were joined", strings.Count(text.String(), "xx"))
	}
}
