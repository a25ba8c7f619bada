package spool

import (
	"bytes"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

// maxExtraRecords is how many records the file may hold, beyond twice the current ones, before it is rewritten.
const maxExtraRecords = 4096

// Write adds records to the file, or rewrites it. After a failure, the next Write rewrites it with these records too.
func (s *Spool) Write(batch []core.Record) error {
	for _, record := range batch {
		s.apply(record)
	}
	if s.file != nil {
		var stat unix.Stat_t
		deleted := unix.Fstat(int(s.file.Fd()), &stat) != nil || stat.Nlink == 0 // a write to a deleted file would succeed, and be lost
		if s.recordsInFile += len(batch); !deleted && s.recordsInFile <= 2*len(s.records)+maxExtraRecords {
			if _, err := s.file.Write(encode(nil, batch...)); err == nil {
				return nil
			}
		}
		s.file.Close()
		s.file = nil
	}
	return s.rewrite()
}

func (s *Spool) rewrite() error {
	data := encode(encode([]byte(versionLine), s.Header), s.Records()...)
	tmpPath := s.path + ".new"
	file, err := os.OpenFile(tmpPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = os.Rename(tmpPath, s.path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(tmpPath))
	}
	s.file, s.recordsInFile = file, len(s.records)
	return nil
}

func encode[T Header | core.Record](data []byte, values ...T) []byte {
	buffer := bytes.NewBuffer(data)
	encoder := model.Encoding().NewEncoder(buffer)
	for _, value := range values {
		_ = encoder.Encode(value) // neither type has anything that CBOR cannot hold
	}
	return buffer.Bytes()
}
