package attach

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/synctest"
)

func drain(t *testing.T, b *inputBuffer, rank uint32, offset int64) (all []byte) {
	for {
		data, last, err := b.readAt(t.Context(), offset, 100_000)
		if err != nil {
			t.Fatal(err)
		}
		all, offset = append(all, data...), offset+int64(len(data))
		if b.advance(rank, offset); last {
			return all
		}
	}
}

func TestARankThatTakesNothingCostsNoMemoryAndLosesNothing(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		input, _ := io.ReadAll(io.LimitReader(rand.NewChaCha8([32]byte{}), 3*maxRecent+5))
		var b inputBuffer
		b.begin(bytes.NewReader(input), []uint32{0, 1}, func(rank uint32) { t.Errorf("rank %d holds the other up", rank) })
		for rank := range uint32(2) {
			if got := drain(t, &b, rank, 0); !bytes.Equal(got, input) || len(b.recent) > maxRecent+readSize {
				t.Errorf("rank %d got %d of %d bytes, and %d are in memory", rank, len(got), len(input), len(b.recent))
			}
		}
		b.spill.Close()
	})
}

func TestWithoutAFileTheOthersWaitForTheSlowestRank(t *testing.T) {
	t.Setenv("TMPDIR", "/dev/null")
	synctest.Test(t, func(t *testing.T) {
		var b inputBuffer
		b.begin(bytes.NewReader(make([]byte, 2*maxRecent)), []uint32{0, 1}, func(rank uint32) {
			if b.removeRank(1); rank != 1 || b.end > maxRecent+readSize {
				t.Errorf("rank %d is blamed after %d bytes", rank, b.end)
			}
		})
		if got := drain(t, &b, 0, 0); len(got) != 2*maxRecent {
			t.Errorf("got %d bytes", len(got))
		}
	})
}

func TestTheNextAttemptGetsWhatTheLastDidNotTake(t *testing.T) {
	var b inputBuffer
	b.begin(bytes.NewReader([]byte("abcdef")), []uint32{0}, nil)
	if _, _, err := b.readAt(t.Context(), 0, 2); err != nil {
		t.Fatal(err)
	}
	b.advance(0, 2)
	b.removeRank(0)
	if got := drain(t, &b, 0, b.begin(nil, []uint32{0}, nil)); string(got) != "cdef" {
		t.Errorf("got %q", got)
	}
}
