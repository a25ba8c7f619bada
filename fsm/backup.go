package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"

	"xce/fsm/state"
)

// A backup is laid out as
//
//	magic
//	format   1 byte
//	records  as State.WriteBackupRecords wrote them
//	checksum 32 bytes, SHA-256 of all that comes before
const (
	backupMagic  = "xce-backup\n"
	backupHeader = len(backupMagic) + 1
)

// ErrNoBackup says that a file is not a backup. Its message is meant to follow the file's name.
var ErrNoBackup = errors.New("is not a backup, or its start is damaged")

// WriteBackup writes a state's jobs, policy and usage.
func WriteBackup(w io.Writer, view *state.State) error {
	hash := sha256.New()
	summed := io.MultiWriter(w, hash)
	if _, err := summed.Write(append([]byte(backupMagic), min(Format, view.Format()))); err != nil {
		return err
	}
	if err := view.WriteBackupRecords(summed); err != nil {
		return err
	}
	_, err := w.Write(hash.Sum(nil))
	return err
}

// CheckBackup verifies a backup's header and checksum without decoding it. It returns the command that restores the
// backup once it has been uploaded under the given name. Apart from read errors, it fails with ErrNoBackup, ErrDamaged
// or ErrNewer.
func CheckBackup(r io.Reader, size int64, upload string) (*state.RestoreBackup, error) {
	source, hash := bufio.NewReader(r), sha256.New()
	header, err := source.Peek(backupHeader)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !bytes.HasPrefix(header, []byte(backupMagic[:min(len(header), len(backupMagic))])):
		return nil, ErrNoBackup
	case size < int64(backupHeader+sha256.Size) || err != nil:
		return nil, fmt.Errorf("%w (it is cut short)", ErrDamaged)
	}
	format := header[len(backupMagic)]
	if _, err := io.Copy(hash, io.LimitReader(source, size-sha256.Size)); err != nil {
		return nil, err
	}
	sum, err := io.ReadAll(source)
	switch {
	case err != nil:
		return nil, err
	case !bytes.Equal(sum, hash.Sum(nil)):
		return nil, fmt.Errorf("%w (it is cut short or changed: its checksum is wrong)", ErrDamaged)
	case format > Format:
		return nil, fmt.Errorf("%w (format %d; this one reads up to %d)", ErrNewer, format, Format)
	}
	return &state.RestoreBackup{Upload: upload, Offset: int64(backupHeader), Format: format}, nil
}
