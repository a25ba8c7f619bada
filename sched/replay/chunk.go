package replay

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"xce/fsm"
)

// A chunk is laid out as
//
//	length   2 bytes
//	checksum 4 bytes, CRC-32 of the content
//	checksum 4 bytes, CRC-32 of the six bytes before it
//	content
//
// The length has a checksum of its own so that corruption is never mistaken for truncation.
const (
	contentSumAt = 2
	headerSumAt  = contentSumAt + 4
	chunkHeader  = headerSumAt + 4
	maxChunk     = 1<<16 - 1
)

// chunkWriter writes its input as chunks, without buffering.
type chunkWriter struct{ sink io.Writer }

func (w chunkWriter) Write(p []byte) (written int, err error) {
	for written < len(p) {
		content := p[written:min(len(p), written+maxChunk)]
		chunk := binary.BigEndian.AppendUint16(nil, uint16(len(content)))
		chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(content))
		chunk = binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk))
		if _, err := w.sink.Write(append(chunk, content...)); err != nil {
			return written, err
		}
		written += len(content)
	}
	return written, nil
}

// chunkReader joins the contents of chunks. It returns even a truncated chunk, whose checksum it cannot check, since
// the records and entries in it have checksums of their own.
type chunkReader struct {
	source  io.Reader
	content bytes.Buffer
	ended   bool
	failure error // damage, or a failure to read
}

func (r *chunkReader) Read(p []byte) (int, error) {
	for r.content.Len() == 0 && !r.ended && r.failure == nil {
		err := r.next()
		if r.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); !r.ended {
			r.failure = err
		}
	}
	if r.failure != nil {
		return 0, r.failure
	}
	return r.content.Read(p)
}

func (r *chunkReader) next() error {
	var header [chunkHeader]byte
	if _, err := io.ReadFull(r.source, header[:]); err != nil {
		return err
	}
	if binary.BigEndian.Uint32(header[headerSumAt:]) == crc32.ChecksumIEEE(header[:headerSumAt]) {
		if _, err := io.CopyN(&r.content, r.source, int64(binary.BigEndian.Uint16(header[:]))); err != nil {
			return err
		}
		if binary.BigEndian.Uint32(header[contentSumAt:]) == crc32.ChecksumIEEE(r.content.Bytes()) {
			return nil
		}
	}
	return fmt.Errorf("%w (a checksum is wrong); copy it again from where it was made", fsm.ErrDamaged)
}
