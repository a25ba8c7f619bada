// Package spool tells the next supervisor what this one has started, and how it ended.
//
// The file is a version line, a header, and a series of records in which a later
// one replaces an earlier, and one without a phase forgets its task. It is never
// synced: only a reboot can lose a write, and a reboot changes Hello.Boot.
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

	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// File is the spool's name in a supervisor's directory.
const File = "spool"

const (
	format  = "xce spool "
	version = format + "1\n"
)

// Spool is what the file holds.
type Spool struct {
	Header
	records map[model.TaskID]Record
}

// Header is the part that is about no task.
type Header struct {
	ID      string   // random; renewed whenever a record may have been lost
	Cgroups []string // where the supervisor keeps its tasks
}

// Record is a status, with what the next supervisor needs to run an epilog.
type Record struct {
	model.Status
	Hooks *protocol.Hooks `cbor:",omitempty"`
}

// Read loads what earlier supervisors have left in the file at path, which messages call name.
func Read(path, name string) (*Spool, error) {
	data, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", name, failed.Err)
	}
	line, _, whole := strings.Cut(string(data[:min(len(data), 80)]), "\n")
	data, known := bytes.CutPrefix(data, []byte(version))
	if !known && whole && strings.HasPrefix(line, format) {
		return nil, fmt.Errorf("%s has the unknown format %.40q; run the version of xce that wrote it, or delete it", name, line)
	}
	s := &Spool{records: map[model.TaskID]Record{}}
	if !known || s.replay(data) != nil {
		if err == nil {
			log.Printf("%s is damaged; going on with the %d tasks that could be read", name, len(s.records))
		}
		s.ID = rand.Text()
	}
	return s, nil
}

// Recorded returns the tasks in the spool in dir, whose supervisor may be writing it.
// A task that has yet to be launched is not among them.
func Recorded(dir string) ([]model.Status, error) {
	path := filepath.Join(dir, File)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	data, known := bytes.CutPrefix(data, []byte(version))
	if !known {
		return nil, fmt.Errorf("%s has an unknown format", path)
	}
	s := &Spool{records: map[model.TaskID]Record{}}
	if err := s.replay(data); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	statuses, _ := s.Tasks()
	return statuses, nil
}

// Tasks returns the statuses by id, and the hooks of the tasks that owe an epilog.
func (s *Spool) Tasks() (statuses []model.Status, hooks map[model.TaskID]*protocol.Hooks) {
	hooks = map[model.TaskID]*protocol.Hooks{}
	for _, id := range slices.SortedFunc(maps.Keys(s.records), model.TaskID.Compare) {
		record := s.records[id]
		if statuses = append(statuses, record.Status); record.Hooks != nil && record.Phase != model.Ended {
			hooks[id] = record.Hooks
		}
	}
	return statuses, hooks
}

func (s *Spool) replay(data []byte) error {
	data, err := model.Decoding().UnmarshalFirst(data, &s.Header)
	for err == nil && len(data) > 0 {
		var record Record
		if data, err = model.Decoding().UnmarshalFirst(data, &record); err == nil {
			s.apply(record)
		}
	}
	return err
}

func (s *Spool) apply(record Record) {
	if record.Phase == 0 {
		delete(s.records, record.ID)
	} else {
		s.records[record.ID] = record
	}
}
