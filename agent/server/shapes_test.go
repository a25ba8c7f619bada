package server

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
	"xce/fsm/state"
)

// strictlyRead names every message that its reader refuses for one unknown field.
// Programs pass over what is new in the replies of /v1, so those are not here.
func strictlyRead() map[string]reflect.Type {
	messages := map[string]reflect.Type{
		"record":            reflect.TypeFor[state.Record](),
		"voucher":           reflect.TypeFor[internode.ForwardedIdentity](),
		"supervisor-hello":  reflect.TypeFor[protocol.Hello](),
		"supervisor-orders": reflect.TypeFor[protocol.Commands](),
		"supervisor-update": reflect.TypeFor[protocol.Update](),
		"supervisor-check":  reflect.TypeFor[protocol.Check](),
	}
	for kind := range 256 {
		if command := state.NewCommand(uint8(kind)); command != nil {
			messages[fmt.Sprint("command-", kind)] = reflect.TypeOf(command)
		}
	}
	for _, route := range New(rpc.Config{}).Routes {
		if messages["request:"+route.Path] = route.Request; strings.HasPrefix(route.Path, "/node/") {
			messages["reply:"+route.Path] = route.Reply
		}
	}
	return messages
}

// shape is a message or one of its fields, which is named by its place on the wire. So Go's
// types may be renamed freely, and so may a field whose cbor tag keeps its old name.
type shape struct {
	kind     string
	format   uint8  // the latest among its own tag and those of the fields around it
	message  string // that it is part of
	optional bool   // it is left out while it is empty
	tag      string
}

func addShapes(shapes map[string]shape, place string, t reflect.Type, s shape) {
	if t == reflect.TypeFor[model.Elements]() {
		t = reflect.TypeFor[[]model.Range]() // as it writes itself
	}
	for s.kind = ""; t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Array || t.Kind() == reflect.Map; t = t.Elem() {
		if t.Kind() == reflect.Map {
			s.kind += "map[" + t.Key().Kind().String() + "]"
		} else if t.Kind() != reflect.Pointer {
			s.kind += "[]"
		}
	}
	s.kind += t.Kind().String()
	if shapes[place] = s; t.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
		if field.IsExported() && name != "-" && (!field.Anonymous || name != "") {
			addShapes(shapes, place+"."+cmp.Or(name, field.Name), field.Type, shape{
				format: max(s.format, model.FieldFormat(field)), message: s.message, tag: field.Tag.Get("format"),
				optional: strings.Contains(options, "omitzero") || strings.Contains(options, "omitempty") && field.Type.Kind() != reflect.Struct &&
					field.Type != reflect.TypeFor[model.Elements](),
			})
		}
	}
}

func shapesFile(format uint8) string { return fmt.Sprintf("testdata/format%d.txt", format) }

// releasedShapes returns the kind of all that the formats before the newest have.
func releasedShapes(t *testing.T) map[string]string {
	kinds := map[string]string{}
	for format := model.Format1; format < model.NewestFormat; format++ {
		text, err := os.ReadFile(shapesFile(format))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			place, kind, _ := strings.Cut(strings.TrimSpace(line), " ")
			kinds[place] = kind
		}
	}
	return kinds
}

func TestEveryFieldSaysItsFormat(t *testing.T) {
	shapes, released := map[string]shape{}, releasedShapes(t)
	for name, message := range strictlyRead() {
		addShapes(shapes, name, message, shape{message: name})
	}
	for place, kind := range released {
		if now := shapes[place]; now.kind != kind || now.format == model.NewestFormat {
			t.Errorf("%s was released as %s, and must stay so; to rename a field, keep its old name in a cbor tag", place, kind)
		}
	}

	var added strings.Builder
	for _, place := range slices.Sorted(maps.Keys(shapes)) {
		if released[place] != "" {
			continue
		}
		s := shapes[place]
		fmt.Fprintln(&added, place, s.kind)
		if place == s.message {
			wantDated(t, place)
		} else if around := place[:strings.LastIndexByte(place, '.')]; released[around] != "" && (s.tag != fmt.Sprint(model.NewestFormat) || !s.optional) {
			t.Errorf(`%s is new, and an older node would refuse it; tag it cbor:",omitempty" (omitzero for a struct) and format:"%d"`, place, model.NewestFormat)
		}
	}
	newest := shapesFile(model.NewestFormat)
	if *update {
		if err := os.WriteFile(newest, []byte(added.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(newest); err != nil || string(want) != added.String() {
		t.Errorf("what nodes store or send has changed (%v); if that is meant, run `go test ./agent/server -run Format -update`, "+
			"and first add a format if this one was released", err)
	}
}

// wantDated checks that a new message, if it is a command, waits for every controller.
func wantDated(t *testing.T, message string) {
	var kind uint8
	if _, err := fmt.Sscanf(message, "command-%d", &kind); err != nil {
		return
	}
	if dated, ok := state.NewCommand(kind).(state.Versioned); !ok || dated.Needs() != model.NewestFormat {
		t.Errorf("%T is new, so make it state.Dated, with format %d", state.NewCommand(kind), model.NewestFormat)
	}
}
