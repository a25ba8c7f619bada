// Package spool is the file that tells the next supervisor which tasks this one has started, and how they ended.
//
// The file is a version line, a header, and a series of records. A task's later record replaces its earlier one, and
// a record with no phase deletes the task. The file is never synced: only a reboot can lose a write, and the agent
// learns of a reboot from protocol.Hello.Boot.
package spool

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xce/agent/supervisor/core"
	"xce/fsm/model"
)

// File is the spool's name in a supervisor's directory.
const File = "spool"

const (
	versionPrefix = "xce spool "
	versionLine   = versionPrefix + "1\n"
)

// Spool is the contents of the file. It is not safe for concurrent use.
type Spool struct {
	Header
	records map[model.TaskID]core.Record

	path          string
	file          *os.File // nil while the file does not match the records
	recordsInFile int      // including those that later ones have replaced
}

// Header is the start of the file, before the tasks' records.
type Header struct {
	ID      string   // random; renewed whenever a record may have been lost
	Cgroups []string // the top-level cgroups of the supervisor's tasks
}

// Read loads what earlier supervisors have left in the file at path. name is the file's name in messages.
func Read(path, name string) (*Spool, error) {
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", name, failed.Err)
	}
	line, _, hasLine := strings.Cut(string(data[:min(len(data), 80)]), "\n")
	if hasLine && line+"\n" != versionLine && strings.HasPrefix(line, versionPrefix) {
		return nil, fmt.Errorf("%s has the unknown format %.40q; run the version of xce that wrote it, or delete it", name, line)
	}
	s, decodeErr := decode(data)
	if s.path = path; decodeErr != nil {
		if err == nil {
			log.Printf("%s is damaged; going on with the %d tasks that could be read", name, len(s.records))
		}
		s.ID = rand.Text()
	}
	return s, nil
}

// ReadStatuses returns the tasks in the spool in dir, whose supervisor may be writing it.
// A task that has yet to be launched is not among them.
func ReadStatuses(dir string) (statuses []model.Status, _ error) {
	path := filepath.Join(dir, File)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s, err := decode(data)
	if errors.Is(err, errUnknownFormat) {
		return nil, fmt.Errorf("%s has %w", path, err)
	} else if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	for _, record := range s.Records() {
		statuses = append(statuses, record.Status)
	}
	return statuses, nil
}

// Records returns the tasks, in order of id.
func (s *Spool) Records() []core.Record {
	return slices.SortedFunc(maps.Values(s.records), func(a, b core.Record) int { return a.ID.Compare(b.ID) })
}

var errUnknownFormat = errors.New("an unknown format")

// decode returns what it could read, even with an error.
func decode(data []byte) (*Spool, error) {
	s := &Spool{records: map[model.TaskID]core.Record{}}
	data, known := bytes.CutPrefix(data, []byte(versionLine))
	if !known {
		return s, errUnknownFormat
	}
	data, err := model.Decoding().UnmarshalFirst(data, &s.Header)
	for err == nil && len(data) > 0 {
		var record core.Record
		if data, err = model.Decoding().UnmarshalFirst(data, &record); err == nil {
			s.apply(record)
		}
	}
	return s, err
}

func (s *Spool) apply(record core.Record) {
	if record.Phase == 0 {
		delete(s.records, record.ID)
	} else {
		s.records[record.ID] = record
	}
}
