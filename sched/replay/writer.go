package replay

import (
	"bufio"
	"cmp"
	"compress/flate"
	"io"

	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// Writer writes a recording. It stores what it is given, private or not.
type Writer struct {
	chunks *bufio.Writer
	stream *flate.Writer
}

// NewWriter begins a recording with its starting state.
func NewWriter(sink io.Writer, start *state.State) (*Writer, error) {
	if _, err := sink.Write(append([]byte(magic), format)); err != nil {
		return nil, err
	}
	chunks := bufio.NewWriterSize(chunkWriter{sink}, maxChunk)
	if err := fsm.WriteSnapshot(chunks, start); err != nil {
		return nil, err
	}
	stream, err := flate.NewWriter(chunks, flate.DefaultCompression)
	return &Writer{chunks, stream}, cmp.Or(err, chunks.Flush())
}

// Append adds the next entry.
func (w *Writer) Append(entry Entry) error {
	data, err := fsm.Entry{Time: entry.Time, Commands: entry.Commands}.Encode()
	if err != nil {
		return err
	}
	return model.Encoding().NewEncoder(w.stream).Encode(storedEntry{Index: entry.Index, Data: data})
}

// Flush makes all that was appended readable, even if Close is never called.
func (w *Writer) Flush() error { return cmp.Or(w.stream.Flush(), w.chunks.Flush()) }

// Close ends the stream, which marks the recording as complete. It leaves the sink open.
func (w *Writer) Close() error { return cmp.Or(w.stream.Close(), w.chunks.Flush()) }
