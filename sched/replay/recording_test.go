package replay

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"xce/fsm"
)

func TestRecordingReadsBack(t *testing.T) {
	want := from(history(1, 100), 40)
	if got := read(t, written(t, want)); got.Cut || !bytes.Equal(plain(t, got), plain(t, want)) {
		t.Errorf("got %d entries (cut: %v), want the same %d", len(got.Entries), got.Cut, len(want.Entries))
	}
}

func TestCutAtEveryLength(t *testing.T) {
	whole := history(1, 6)
	data, want, most := written(t, whole), plain(t, whole), -1
	for size := 1; size < len(data); size++ {
		got, err := Read(bytes.NewReader(data[:size]))
		if errors.Is(err, errNoStart) && most < 0 {
			continue
		}
		if err != nil || !got.Cut || len(got.Entries) < most || !bytes.HasPrefix(want, plain(t, got)) {
			t.Fatalf("%d of %d bytes gave %+v, %v; fewer gave %d entries", size, len(data), got, err, most)
		}
		most = len(got.Entries)
	}
	if most != len(whole.Entries) {
		t.Errorf("without its last byte it has %d of %d entries", most, len(whole.Entries))
	}
}

func TestDamageNeverPassesForACut(t *testing.T) {
	data := written(t, history(1, 6))
	for at := len(magic) + 1; at < len(data); at++ {
		damaged := slices.Clone(data)
		damaged[at] ^= 1 << (at % 8)
		if _, err := Read(bytes.NewReader(damaged)); !errors.Is(err, fsm.ErrDamaged) {
			t.Fatalf("a flipped bit in byte %d of %d gave %v", at, len(data), err)
		}
	}
}

func TestOtherFilesAreRefused(t *testing.T) {
	whole := history(1, 2)
	good := written(t, whole)
	slices.Reverse(whole.Entries)
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"empty":     {nil, errNotRecording},
		"text":      {[]byte("1 0 5 60 4\n"), errNotRecording},
		"newer":     {slices.Concat([]byte(magic), []byte{format + 1}, good[len(magic)+1:]), fsm.ErrNewer},
		"two":       {slices.Concat(good, good), fsm.ErrDamaged},
		"backwards": {written(t, whole), fsm.ErrDamaged},
	} {
		if _, err := Read(bytes.NewReader(c.data)); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

// The input is tried as a file, and as the content of sound chunks, which
// reaches past their checksums.
func FuzzRead(f *testing.F) {
	file := written(f, history(1, 4))
	var content bytes.Buffer
	_, err := content.ReadFrom(&chunkReader{source: bytes.NewReader(file[len(magic)+1:])})
	check(f, err)
	f.Add(file)
	f.Add(file[:len(file)-20])
	f.Add(content.Bytes())
	f.Fuzz(func(t *testing.T, data []byte) {
		framed := bytes.NewBuffer(append([]byte(magic), format))
		_, err := chunkWriter{framed}.Write(data)
		check(t, err)
		for _, file := range [][]byte{data, framed.Bytes()} {
			got, err := Read(bytes.NewReader(file))
			if err == nil && !bytes.Equal(plain(t, got), plain(t, read(t, written(t, got)))) {
				t.Error("it changes when it is written and read again")
			}
			known := []error{nil, errNotRecording, errNoStart, fsm.ErrDamaged, fsm.ErrNewer}
			if !slices.ContainsFunc(known, func(kind error) bool { return errors.Is(err, kind) }) {
				t.Errorf("it is refused with %q, which does not say what the file is", err)
			}
		}
	})
}
