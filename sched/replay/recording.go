// Package replay stores a stretch of a cluster's log, and plays it back through
// the real state and the real scheduler.
package replay

import (
	"bufio"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// A recording is its magic, a byte for its format, and then chunks. Joined together, the chunks hold a snapshot and
// then a deflate stream of storedEntry values in CBOR. A file in which that stream does not end is truncated.
const (
	magic        = "xce-recording\n"
	format uint8 = 1
)

// maxEntryBytes is well above the largest entry that a leader writes.
const maxEntryBytes = 256 << 20

// Recording is a state, and the log that followed it.
type Recording struct {
	Start   *state.State // call Fork before changing it
	Entries []Entry
	Cut     bool // the file is truncated
}

// Entry is an entry of the log. Raft's own entries leave gaps in the indexes.
type Entry struct {
	Index    uint64
	Time     model.Time
	Commands []state.Command
}

// Began returns the time of the starting state or, if that is the empty one, of the first entry.
func (r *Recording) Began() model.Time {
	if r.Start.Now == 0 && len(r.Entries) > 0 {
		return r.Entries[0].Time
	}
	return r.Start.Now
}

type storedEntry struct {
	_     struct{} `cbor:",toarray"`
	Index uint64
	Data  []byte // an fsm.Entry
}

// Open reads the recording in a file.
func Open(path string) (*Recording, error) {
	var recording *Recording
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		recording, err = Read(file)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	} else if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return recording, nil
}

// These say why a file is unusable, besides fsm.ErrDamaged and fsm.ErrNewer. Each follows the file's name in a message.
var (
	errNotRecording = errors.New(`is not a recording; "xce sim record" makes one`)
	errNoStart      = errors.New("is cut short before the end of its starting state, so there is nothing to replay")
)

// Read reads what a Writer wrote, or as much of it as there is.
func Read(r io.Reader) (*Recording, error) {
	source := bufio.NewReader(r)
	if err := readMagic(source); err != nil {
		return nil, err
	}
	chunks := &chunkReader{source: source}
	content := bufio.NewReader(chunks)
	start, err := fsm.ReadSnapshot(content)
	switch {
	case err != nil && chunks.failure != nil:
		return nil, chunks.failure
	case errors.Is(err, fsm.ErrDamaged) && chunks.ended:
		return nil, errNoStart
	case err != nil:
		return nil, err
	}

	recording := &Recording{Start: start}
	stream := &lastErrorReader{source: flate.NewReader(content)}
	err = recording.readEntries(stream)
	switch {
	case chunks.failure != nil:
		return nil, chunks.failure
	case errors.Is(stream.err, io.ErrUnexpectedEOF) && errors.Is(err, io.ErrUnexpectedEOF):
		recording.Cut = true
	case errors.Is(err, fsm.ErrNewer), errors.Is(err, fsm.ErrDamaged):
		return nil, err
	case err != nil:
		return nil, fmt.Errorf("%w (%w)", fsm.ErrDamaged, err)
	default:
		if _, err := content.ReadByte(); !errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%w (something follows its end)", fsm.ErrDamaged)
		}
	}
	return recording, nil
}

func readMagic(source io.Reader) error {
	header := make([]byte, len(magic)+1)
	n, err := io.ReadFull(source, header)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return err
	case n == 0 || !strings.HasPrefix(magic, string(header[:min(n, len(magic))])):
		return errNotRecording
	case n < len(header):
		return errNoStart
	}
	return fsm.CheckFormat(header[len(magic)], format)
}

func (r *Recording) readEntries(stream io.Reader) error {
	bounded := &io.LimitedReader{R: stream}
	decoder := model.Decoding().NewDecoder(bounded)
	for last := r.Start.Index; ; {
		var stored storedEntry
		bounded.N = maxEntryBytes
		if err := decoder.Decode(&stored); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if stored.Index <= last {
			return fmt.Errorf("entry %d follows entry %d", stored.Index, last)
		}
		entry, err := fsm.DecodeEntry(stored.Data)
		if err != nil {
			return err
		}
		r.Entries, last = append(r.Entries, Entry{stored.Index, entry.Time, entry.Commands}), stored.Index
	}
}

// lastErrorReader keeps the last error that its source returned.
type lastErrorReader struct {
	source io.Reader
	err    error
}

func (w *lastErrorReader) Read(p []byte) (int, error) {
	var n int
	n, w.err = w.source.Read(p)
	return n, w.err
}
