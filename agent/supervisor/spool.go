package supervisor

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

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

const (
	spoolFormat  = "xce spool "
	spoolVersion = spoolFormat + "1\n"
	spoolSlack   = 4096 // how many dead records the file may hold beyond twice the live ones
)

// spool tells the next supervisor what this one has started, and how it ended.
// The file is a version line, a header, and a series of statuses in which a
// later one replaces an earlier, and one without a phase forgets its task.
//
// It is never synced: only a reboot can lose a write, and a reboot changes
// Hello.Boot.
type spool struct {
	home   home
	header spoolHeader
	tasks  map[model.TaskID]model.Status
	hooks  map[model.TaskID]*Hooks // of the tasks that owe an epilog

	file    *os.File // nil while the file does not match tasks
	records int
}

// spoolRecord is a status, with what the next supervisor needs to run an epilog.
type spoolRecord struct {
	model.Status
	Hooks *Hooks `cbor:",omitempty"`
}

type spoolHeader struct {
	ID      string   // random; renewed whenever a record may have been lost
	Cgroups []cgroup // where the supervisor keeps its tasks
}

func newSpool(h home) *spool {
	return &spool{home: h, tasks: map[model.TaskID]model.Status{}, hooks: map[model.TaskID]*Hooks{}}
}

// readSpool loads what earlier supervisors have left.
func readSpool(h home) (*spool, error) {
	s := newSpool(h)
	name := filepath.Join(h.Name(), spoolFile)
	data, err := os.ReadFile(h.path(spoolFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading %s: %w", name, cause(err))
	}
	version, _, whole := bytes.Cut(data, []byte("\n"))
	data, known := bytes.CutPrefix(data, []byte(spoolVersion))
	if !known && whole && bytes.HasPrefix(version, []byte(spoolFormat)) {
		return nil, fmt.Errorf("%s has the unknown format %.40q; run the version of xce that wrote it, or delete it", name, version)
	}
	if !known || s.replay(data) != nil {
		if err == nil {
			log.Printf("%s is damaged; going on with the %d tasks that could be read", name, len(s.tasks))
		}
		s.header.ID = rand.Text()
	}
	return s, nil
}

// Recorded returns the tasks in the spool in dir, whose supervisor may be writing it.
// A task that has yet to start is not among them.
func Recorded(dir string) ([]model.Status, error) {
	data, err := os.ReadFile(filepath.Join(dir, spoolFile))
	if err != nil {
		return nil, ifPresent(err)
	}
	data, known := bytes.CutPrefix(data, []byte(spoolVersion))
	if !known {
		return nil, fmt.Errorf("%s has an unknown format", filepath.Join(dir, spoolFile))
	}
	s := newSpool(home{})
	if err := s.replay(data); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%s is damaged: %w", filepath.Join(dir, spoolFile), err)
	}
	return slices.SortedFunc(maps.Values(s.tasks), byID), nil
}

func (s *spool) replay(data []byte) error {
	data, err := model.Decoding().UnmarshalFirst(data, &s.header)
	for err == nil && len(data) > 0 {
		var record spoolRecord
		if data, err = model.Decoding().UnmarshalFirst(data, &record); err == nil {
			if s.apply(record.Status); record.Hooks != nil {
				s.hooks[record.ID] = record.Hooks
			}
		}
	}
	return err
}

func (s *spool) apply(status model.Status) {
	if status.Phase == model.Ended {
		delete(s.hooks, status.ID)
	}
	if status.Phase == 0 {
		delete(s.tasks, status.ID)
	} else {
		s.tasks[status.ID] = status
	}
}

// markStart must succeed before a task may start.
func (s *spool) markStart(id model.TaskID) error {
	var stat unix.Stat_t
	if s.file != nil && (unix.Fstat(int(s.file.Fd()), &stat) != nil || stat.Nlink == 0) {
		s.close() // writes to a deleted file would succeed, and tell nobody
	}
	err := s.record(model.Status{ID: id, Phase: model.Starting})
	if err != nil {
		delete(s.tasks, id)
		delete(s.hooks, id)
		return fmt.Errorf("cannot write the spool in %s: %w", s.home.Name(), cause(err))
	}
	return nil
}

// markHooks is markStart for a prolog.
func (s *spool) markHooks(id model.TaskID, hooks *Hooks) error {
	s.hooks[id] = hooks
	return s.markStart(id)
}

// record notes statuses. If that fails, a later write makes up for it.
func (s *spool) record(statuses ...model.Status) error {
	var data bytes.Buffer
	for _, status := range statuses {
		s.apply(status)
		if err := model.Encoding().NewEncoder(&data).Encode(spoolRecord{status, s.hooks[status.ID]}); err != nil {
			return err
		}
	}
	s.records += len(statuses)
	if s.file != nil && s.records <= 2*len(s.tasks)+spoolSlack {
		if _, err := s.file.Write(data.Bytes()); err == nil {
			return nil
		}
	}
	s.close()
	return s.flush()
}

// flush replaces the file, unless it is up to date.
func (s *spool) flush() error {
	if s.file != nil {
		return nil
	}
	data := bytes.NewBufferString(spoolVersion)
	encoder := model.Encoding().NewEncoder(data)
	if err := encoder.Encode(s.header); err != nil {
		return err
	}
	for _, status := range s.tasks {
		if err := encoder.Encode(spoolRecord{status, s.hooks[status.ID]}); err != nil {
			return err
		}
	}
	draft := s.home.path(spoolFile + ".new")
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data.Bytes()); err == nil {
		err = os.Rename(draft, s.home.path(spoolFile))
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(draft))
	}
	s.file, s.records = file, len(s.tasks)
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
		s.file = nil
	}
}
