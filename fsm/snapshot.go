package fsm

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"xce/fsm/model"
	"xce/fsm/state"
)

// A snapshot is its magic, a byte with framingVersion, and a gzip stream of records:
//
//	length   4 bytes
//	checksum 4 bytes, CRC-32C of the CBOR
//	CBOR
//
// gzip's trailer is the end marker and the checksum of the whole. Each record also has a checksum, so that the state is never built from
// a damaged record. Linking a faster codec would slow the start-up of every xce command, and gzip is linked anyway.
const (
	snapshotMagic  = "xce-state"
	recordHeader   = 8
	maxRecordBytes = 256 << 20
	snapshotBuffer = 64 << 10
)

// WriteSnapshot writes the whole of a state.
func WriteSnapshot(w io.Writer, view *state.State) error { return WriteRecords(w, view.Records()) }

// WriteRecords writes the given records as a snapshot.
func WriteRecords(w io.Writer, records iter.Seq[state.Record]) error {
	buffered := bufio.NewWriterSize(w, snapshotBuffer)
	if _, err := buffered.Write(append([]byte(snapshotMagic), framingVersion)); err != nil {
		return err
	}
	stream, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	var frame bytes.Buffer
	encoder := model.Encoding().NewEncoder(&frame)
	for record := range records {
		frame.Reset()
		frame.Write(make([]byte, recordHeader))
		if err := encoder.Encode(&record); err != nil {
			return err
		}
		body := frame.Bytes()[recordHeader:]
		if len(body) > maxRecordBytes {
			return fmt.Errorf("a record of %d bytes is too large for a snapshot", len(body))
		}
		binary.BigEndian.PutUint32(frame.Bytes(), uint32(len(body)))
		binary.BigEndian.PutUint32(frame.Bytes()[4:], checksum(body))
		if _, err := stream.Write(frame.Bytes()); err != nil {
			return err
		}
	}
	return cmp.Or(stream.Close(), buffered.Flush())
}

// ReadSnapshot returns the state that WriteSnapshot wrote, or else ErrDamaged or ErrNewer. If r is an io.ByteReader, it
// reads nothing past the snapshot, so other data may follow.
func ReadSnapshot(r io.Reader) (*state.State, error) {
	header := make([]byte, len(snapshotMagic)+1)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, damaged(err)
	}
	if !bytes.HasPrefix(header, []byte(snapshotMagic)) {
		return nil, fmt.Errorf("%w (or is no snapshot of xce's)", ErrDamaged)
	}
	if err := CheckFormat(header[len(snapshotMagic)], framingVersion); err != nil {
		return nil, err
	}
	stream, err := gzip.NewReader(r)
	if err != nil {
		return nil, damaged(err)
	}
	stream.Multistream(false)
	view, err := state.Restore(readAhead(records(stream)))
	if err != nil && !errors.Is(err, ErrNewer) {
		return nil, damaged(err)
	}
	return view, err
}

func records(stream io.Reader) iter.Seq2[state.Record, error] {
	return func(yield func(state.Record, error) bool) {
		header, body := make([]byte, recordHeader), new(bytes.Buffer)
		for {
			var record state.Record
			_, err := io.ReadFull(stream, header)
			if errors.Is(err, io.EOF) {
				return
			} else if err == nil {
				err = readRecord(stream, header, body, &record)
			}
			if !yield(record, err) || err != nil {
				return
			}
		}
	}
}

func readRecord(stream io.Reader, header []byte, body *bytes.Buffer, record *state.Record) error {
	size := binary.BigEndian.Uint32(header)
	if size > maxRecordBytes {
		return fmt.Errorf("a record claims %d bytes", size)
	}
	body.Reset()
	if _, err := body.ReadFrom(io.LimitReader(stream, int64(size))); err != nil {
		return err
	}
	if binary.BigEndian.Uint32(header[4:]) != checksum(body.Bytes()) {
		return errors.New("a record's checksum is wrong")
	}
	if err := model.Decoding().Unmarshal(body.Bytes(), record); err != nil {
		// The checksum is right, so the data is not damaged: a newer version wrote it.
		return fmt.Errorf("%w (%w)", ErrNewer, err)
	}
	return nil
}

func damaged(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w (it is cut short)", ErrDamaged)
	}
	return fmt.Errorf("%w (%w)", ErrDamaged, cause)
}
