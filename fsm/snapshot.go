package fsm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"xce/fsm/model"
	"xce/fsm/state"
)

// A snapshot is its magic, a byte for its format, and an S2 stream of
//
//	records  each 4 bytes of length, then CBOR
//	end mark a length of 0
//	checksum 4 bytes, CRC-32C of the records' CBOR
const (
	snapshotMagic  = "xce-state"
	snapshotBlock  = 256 << 10
	maxRecordBytes = 256 << 20
)

// WriteSnapshot writes the whole of a state.
func WriteSnapshot(w io.Writer, view *state.State) error {
	if _, err := w.Write(append([]byte(snapshotMagic), Format)); err != nil {
		return err
	}
	// One goroutine, so that a snapshot leaves the other cores to scheduling.
	stream := s2.NewWriter(w, s2.WriterConcurrency(1), s2.WriterBlockSize(snapshotBlock))
	var frame bytes.Buffer
	encoder := model.Encoding().NewEncoder(&frame)
	var sum uint32
	for record := range view.Records() {
		frame.Reset()
		frame.Write(make([]byte, 4))
		if err := encoder.Encode(&record); err != nil {
			return err
		}
		body := frame.Bytes()[4:]
		if len(body) > maxRecordBytes {
			return fmt.Errorf("a record of %d bytes is too large for a snapshot", len(body))
		}
		binary.BigEndian.PutUint32(frame.Bytes(), uint32(len(body)))
		sum = checksum(sum, body)
		if _, err := stream.Write(frame.Bytes()); err != nil {
			return err
		}
	}
	if _, err := stream.Write(binary.BigEndian.AppendUint32(make([]byte, 4), sum)); err != nil {
		return err
	}
	return stream.Close()
}

// ReadSnapshot reads what WriteSnapshot wrote, and not a byte more, so other
// data may follow. It returns a whole state, or else ErrDamaged or ErrNewer.
func ReadSnapshot(r io.Reader) (*state.State, error) {
	header := make([]byte, len(snapshotMagic)+1)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, damaged(err)
	}
	if !bytes.HasPrefix(header, []byte(snapshotMagic)) {
		return nil, fmt.Errorf("%w (or is no snapshot of xce's)", ErrDamaged)
	}
	if err := checkFormat(header[len(snapshotMagic)]); err != nil {
		return nil, err
	}
	records := recordReader{stream: s2.NewReader(r, s2.ReaderMaxBlockSize(snapshotBlock))}
	view, err := state.Restore(records.all)
	switch {
	case records.err != nil:
		return nil, records.err
	case err != nil:
		return nil, damaged(err)
	}
	return view, nil
}

type recordReader struct {
	stream io.Reader
	body   bytes.Buffer
	word   [4]byte
	sum    uint32
	err    error
}

func (r *recordReader) all(yield func(state.Record, error) bool) {
	for {
		var record state.Record
		var more bool
		if more, r.err = r.next(&record); r.err != nil {
			yield(record, r.err)
			return
		}
		if !more || !yield(record, nil) {
			return
		}
	}
}

func (r *recordReader) next(record *state.Record) (more bool, err error) {
	size, err := r.uint32()
	switch {
	case err != nil:
		return false, err
	case size == 0:
		return false, r.checkSum()
	case size > maxRecordBytes:
		return false, fmt.Errorf("%w (a record claims %d bytes)", ErrDamaged, size)
	}
	r.body.Reset()
	if _, err := io.CopyN(&r.body, r.stream, int64(size)); err != nil {
		return false, damaged(err)
	}
	r.sum = checksum(r.sum, r.body.Bytes())
	if err := model.Decoding().Unmarshal(r.body.Bytes(), record); err != nil {
		// S2 has checked the block, so this is what its writer meant.
		return false, fmt.Errorf("%w (%w)", ErrNewer, err)
	}
	return true, nil
}

func (r *recordReader) checkSum() error {
	sum, err := r.uint32()
	if err == nil && sum != r.sum {
		return fmt.Errorf("%w (its checksum is wrong)", ErrDamaged)
	}
	return err
}

func (r *recordReader) uint32() (uint32, error) {
	if _, err := io.ReadFull(r.stream, r.word[:]); err != nil {
		return 0, damaged(err)
	}
	return binary.BigEndian.Uint32(r.word[:]), nil
}

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w (it is cut short)", ErrDamaged)
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, cause)
}
