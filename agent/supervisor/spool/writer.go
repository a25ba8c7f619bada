package spool

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"xce/fsm/model"
)

// slack is how many dead records the file may hold beyond twice the live ones.
const slack = 4096

// Writer keeps the file up to date from one goroutine, in batches. Its callers never wait for the disk.
type Writer struct {
	written func(confirm []model.TaskID, err error)

	mu      sync.Mutex
	pending map[model.TaskID]Record // only the latest of each, so a hung disk costs one record a task
	confirm map[model.TaskID]bool
	busy    bool
	err     error // of the last batch

	// For the goroutine alone:
	spool    *Spool
	path     string
	file     *os.File // nil while the file does not match the spool
	appended int
}

// NewWriter takes a spool over, and starts writing it to path. After each batch
// it calls written, with the tasks that asked to be told.
func NewWriter(s *Spool, path string, written func(confirm []model.TaskID, err error)) *Writer {
	w := &Writer{spool: s, path: path, written: written, pending: map[model.TaskID]Record{}, confirm: map[model.TaskID]bool{}, busy: true}
	go w.run()
	return w
}

// Add queues a record. If it cannot be written, a later batch makes up for that.
func (w *Writer) Add(record Record, confirm bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending[record.ID] = record; confirm {
		w.confirm[record.ID] = true
	}
	if !w.busy {
		w.busy = true
		go w.run()
	}
}

// State reports whether a batch is being written, and if not, why the file lacks something.
func (w *Writer) State() (busy bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.busy, w.err
}

func (w *Writer) run() {
	for more := true; more; {
		w.mu.Lock()
		batch, confirm := slices.Collect(maps.Values(w.pending)), slices.SortedFunc(maps.Keys(w.confirm), model.TaskID.Compare)
		clear(w.pending)
		clear(w.confirm)
		w.mu.Unlock()

		err := w.write(batch)

		w.mu.Lock()
		more = len(w.pending) > 0
		w.busy, w.err = more, err
		w.mu.Unlock()
		w.written(confirm, err)
	}
}

func (w *Writer) write(batch []Record) error {
	for _, record := range batch {
		w.spool.apply(record)
	}
	if w.file != nil {
		var stat unix.Stat_t
		deleted := unix.Fstat(int(w.file.Fd()), &stat) != nil || stat.Nlink == 0 // writes would succeed, and tell nobody
		if w.appended += len(batch); !deleted && w.appended <= 2*len(w.spool.records)+slack {
			if _, err := w.file.Write(encode(nil, batch...)); err == nil {
				return nil
			}
		}
		w.file.Close()
		w.file = nil
	}
	return w.replace()
}

func (w *Writer) replace() error {
	data := encode(encode([]byte(version), w.spool.Header), slices.Collect(maps.Values(w.spool.records))...)
	draft := w.path + ".new"
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = os.Rename(draft, w.path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(draft))
	}
	w.file, w.appended = file, len(w.spool.records)
	return nil
}

func encode[T Header | Record](data []byte, values ...T) []byte {
	buffer := bytes.NewBuffer(data)
	encoder := model.Encoding().NewEncoder(buffer)
	for _, value := range values {
		_ = encoder.Encode(value) // neither type has anything that CBOR cannot hold
	}
	return buffer.Bytes()
}
