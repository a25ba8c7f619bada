package logsink

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

func TestLinesArriveInOrder(t *testing.T) {
	var got, want strings.Builder
	sink := New(&got)
	for i := range 1000 {
		fmt.Fprintln(io.MultiWriter(sink, &want), "line", i)
	}
	sink.Flush(time.Minute)
	if got.String() != want.String() {
		t.Errorf("the log is %q", got.String())
	}
}

func TestBlockedLogDropsLinesAndCountsThem(t *testing.T) {
	reader, writer := io.Pipe()
	sink := New(writer)
	line := strings.Repeat("x", 1023) + "\n"
	for range capacity/len(line) + 70 {
		fmt.Fprint(sink, line)
	}
	sink.Flush(time.Millisecond) // returns, though nothing has been read

	go func() {
		sink.Flush(time.Minute)
		writer.Close()
	}()
	got, _ := io.ReadAll(reader)
	want := strings.Repeat(line, capacity/len(line)) + "70 lines were dropped, since the log could not be written\n"
	if string(got) != want {
		t.Errorf("the log has %d bytes, want %d, and ends %q", len(got), len(want), got[max(0, len(got)-80):])
	}
}
