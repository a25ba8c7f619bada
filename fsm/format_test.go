package fsm

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

var update = flag.Bool("update", false, "rewrite testdata/format.txt")

func snapshotOf(t testing.TB, view *state.State) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := WriteSnapshot(&data, view); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// eachDamage yields data cut short at, and with a bit flipped in, each byte in turn.
func eachDamage(data []byte, try func(damaged []byte)) {
	for i := range data {
		try(data[:i])
		flipped := slices.Clone(data)
		flipped[i] ^= 1 << (i % 8)
		try(flipped)
	}
}

func TestEntry(t *testing.T) {
	want := Entry{Time: 1, Commands: []state.Command{
		&state.Elected{}, &state.Once{ID: [16]byte{1}, By: model.Caller{Name: "ann"}, Command: submit("not UTF-8: \xff")},
	}}
	data := encoded(t, want.Commands...)
	if got, err := DecodeEntry(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("read back %+v, %v", got, err)
	}
	eachDamage(data, func(damaged []byte) {
		if _, err := DecodeEntry(damaged); !errors.Is(err, ErrDamaged) {
			t.Fatalf("%x gave %v", damaged, err)
		}
	})
}

func TestSnapshot(t *testing.T) {
	f := newFSM(t)
	apply(t, f, submit("a"), submit("b"), &state.Enroll{Node: model.Node{Name: "c1"}})
	data := snapshotOf(t, f.View())

	source := bytes.NewBuffer(slices.Concat(data, []byte("what follows")))
	view, err := ReadSnapshot(source)
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(view.Job(2), f.View().Job(2)) || !bytes.Equal(snapshotOf(t, view), data) {
		t.Error("the state has changed")
	}
	if source.String() != "what follows" {
		t.Errorf("left %q unread", source)
	}
	eachDamage(data, func(damaged []byte) {
		view, err := ReadSnapshot(bytes.NewReader(damaged))
		if err == nil && bytes.Equal(snapshotOf(t, view), data) {
			return // another spelling of the same bytes, in compressed form
		}
		if view != nil || !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewer) {
			t.Fatalf("%x gave %v", damaged, err)
		}
	})
}

func TestNewerDataIsRefused(t *testing.T) {
	entry, snapshot := encoded(t, &state.Elected{}), snapshotOf(t, state.New())
	entry[0]++
	snapshot[len(snapshotMagic)]++
	_, formatErr := DecodeEntry(entry)
	_, fieldErr := DecodeEntry(AssembleEntry(1, [][]byte{{state.KindOf(&state.Enroll{}), 0xa1, 0x61, '?', 0}}))
	_, snapshotErr := ReadSnapshot(bytes.NewReader(snapshot))
	for _, err := range []error{formatErr, fieldErr, snapshotErr} {
		if !errors.Is(err, ErrNewer) {
			t.Errorf("got %v", err)
		}
	}
}

// Commands are stored by number and fields by name, so a harmless-looking
// rename would make every existing log unreadable.
func TestStoredShapesArePinned(t *testing.T) {
	var got strings.Builder
	shapes := map[string]string{}
	fmt.Fprintf(&got, "format %d\n\n", Format)
	for kind := range 256 {
		if command := state.NewCommand(uint8(kind)); command != nil {
			fmt.Fprintf(&got, "command %d %s\n", kind, describe(reflect.TypeOf(command).Elem(), shapes))
		}
	}
	fmt.Fprintf(&got, "record %s\n", describe(reflect.TypeFor[state.Record](), shapes))
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		fmt.Fprintf(&got, "\n%s\n%s", name, shapes[name])
	}

	const golden = "testdata/format.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || string(want) != got.String() {
		t.Errorf("what is stored has changed (%v); if that is meant, run `go test ./fsm -update`, read the diff, "+
			"and raise Format if the old one was released", err)
	}
}

// These are stored by number, so a new one goes at the end of its list.
func TestStoredNumbersArePinned(t *testing.T) {
	got := fmt.Sprintf("%d %d %d %d",
		[]any{model.Once, model.EachHost, model.EachTask},
		[]any{model.Undecided, model.Finish, model.Retry, model.Rerun, model.RerunIfUnstarted},
		[]any{model.Starting, model.Running, model.Ended},
		[]any{model.Exited, model.TimedOut, model.OverMemory, model.JobFault, model.HostFault, model.CanceledBeforeStart, model.Lost})
	if want := "[0 1 2] [0 1 2 3 4] [1 2 3] [1 2 3 4 5 6 7]"; got != want {
		t.Errorf("they are %s, and were %s", got, want)
	}
}

// describe names a type, and adds the fields of the structs within it to shapes.
func describe(t reflect.Type, shapes map[string]string) string {
	if t == reflect.TypeFor[model.Elements]() {
		t = reflect.TypeFor[[]model.Range]() // as it writes itself
	}
	switch t.Kind() {
	case reflect.Pointer:
		return "*" + describe(t.Elem(), shapes)
	case reflect.Slice:
		return "[]" + describe(t.Elem(), shapes)
	case reflect.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), describe(t.Elem(), shapes))
	case reflect.Map:
		return fmt.Sprintf("map[%s]%s", describe(t.Key(), shapes), describe(t.Elem(), shapes))
	case reflect.Struct:
		if _, seen := shapes[t.String()]; !seen {
			shapes[t.String()] = "" // in case it holds itself
			var fields strings.Builder
			for field := range t.Fields() {
				if field.IsExported() || field.Anonymous || field.Name == "_" {
					name, tag := storedName(field)
					fmt.Fprintf(&fields, "\t%s\n", strings.TrimSpace(name+" "+describe(field.Type, shapes)+" "+tag))
				}
			}
			if fields.Len() == 0 {
				delete(shapes, t.String())
			} else {
				shapes[t.String()] = fields.String()
			}
		}
		return t.String()
	default:
		return t.Kind().String()
	}
}

// storedName returns a field's name on disk, and its tag without that, so that renaming a tagged field changes nothing.
func storedName(field reflect.StructField) (name, tag string) {
	name, options, _ := strings.Cut(field.Tag.Get("cbor"), ",")
	if name == "" || strings.Contains(options, "keyasint") {
		return field.Name, string(field.Tag)
	}
	return name, strings.TrimPrefix(strings.Replace(string(field.Tag), `cbor:"`+name, `cbor:"`, 1), `cbor:""`)
}

func BenchmarkSnapshot(b *testing.B) {
	const jobs = 100_000
	view := state.New()
	for i := range jobs {
		view.Apply(uint64(i), 1, []state.Command{submit(fmt.Sprint("job-", i))})
	}
	if view.LastJob != jobs {
		b.Fatalf("only %d jobs were accepted", view.LastJob)
	}
	data := snapshotOf(b, view)
	for name, run := range map[string]func() error{
		"write": func() error { return WriteSnapshot(io.Discard, view) },
		"read":  func() error { _, err := ReadSnapshot(bytes.NewReader(data)); return err },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*jobs), "ns/job")
			b.ReportMetric(float64(len(data))/jobs, "bytes/job")
		})
	}
}
