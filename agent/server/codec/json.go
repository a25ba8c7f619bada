package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"xce/agent/server/validate"
	"xce/agent/wire"
	"xce/fsm/model"
)

// JSONFields returns a struct's fields by their names in JSON.
func JSONFields(t reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && !field.Anonymous {
			name = field.Name
		}
		if name != "" && name != "-" && field.IsExported() {
			fields[name] = field
		}
	}
	return fields
}

// DecodeJSON refuses unknown and repeated fields, with errors that a person can act on.
func DecodeJSON(body []byte, into any) error {
	body = bytes.TrimPrefix(body, []byte("\ufeff")) // editors on Windows add this byte order mark
	if !utf8.Valid(body) {
		return validate.Errorf("the body is not UTF-8, as JSON must be")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the value")
	}
	if err == nil {
		return refuseDuplicateKeys(json.NewDecoder(bytes.NewReader(body)), reflect.TypeOf(into))
	}
	if quoted, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		name, _ := strconv.Unquote(quoted)
		return errUnknownField(name, reflect.TypeOf(into).Elem())
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		where := "the body"
		if wrong.Field != "" {
			where = fmt.Sprintf("%.60q", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:])
		}
		return validate.Errorf("%s has a JSON %.40s where it takes %s", where, wrong.Value, typeInWords(wrong.Type))
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return validate.Errorf("%.60q is not %s", wrong.Value, typeInWords(reflect.TypeFor[time.Time]()))
	}
	return validate.Errorf("the body is not a JSON object as this route takes it: %.200s", err.Error())
}

// refuseDuplicateKeys returns an error if an object has the same key twice. It reads one value that is known to decode into
// t. Package json itself lets the last such key win, and matches field names in any letter case.
func refuseDuplicateKeys(decoder *json.Decoder, t reflect.Type) error {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if !mayContainObjects(t) {
		return decoder.Decode(new(json.RawMessage))
	}
	opening, err := decoder.Token()
	if _, nested := opening.(json.Delim); !nested {
		return err
	}
	var fields map[string]reflect.StructField
	if t.Kind() == reflect.Struct {
		fields = JSONFields(t)
	}
	for seen := map[string]bool{}; decoder.More(); {
		var key string
		if opening == json.Delim('{') {
			token, _ := decoder.Token() // the body is well formed
			key, _ = token.(string)
		}
		key, inner := resolveKey(t, fields, key)
		if seen[key] {
			return validate.Errorf("the key %.60q is given twice; keep one", key)
		}
		seen[key] = opening == json.Delim('{')
		if err := refuseDuplicateKeys(decoder, inner); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

func mayContainObjects(t reflect.Type) bool {
	for t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Map
}

// resolveKey returns a key's canonical spelling in t, and the type of its value. t is a struct, a map or a slice.
func resolveKey(t reflect.Type, fields map[string]reflect.StructField, key string) (string, reflect.Type) {
	if t.Kind() != reflect.Struct {
		return key, t.Elem()
	}
	for name, field := range fields {
		if strings.EqualFold(name, key) {
			return name, field.Type
		}
	}
	return key, reflect.TypeFor[any]()
}

func errUnknownField(name string, request reflect.Type) error {
	known := slices.Sorted(maps.Keys(JSONFields(request)))
	if len(known) == 0 {
		return validate.Errorf("the field %.60q is unknown; this route takes none", name)
	}
	if hint := model.Suggest(name, known); hint != "" {
		return validate.Errorf("the field %.60q is unknown%s", name, hint)
	}
	return validate.Errorf("the field %.60q is unknown; this route takes %s", name, strings.Join(known, ", "))
}

func typeInWords(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2030-01-31T08:00:00Z"
	case t == reflect.TypeFor[[]byte]():
		return "a string in base64"
	case zero.CanInt():
		return fmt.Sprintf("a whole number of %d bits", t.Bits())
	case zero.CanUint():
		return fmt.Sprintf("a whole number of %d bits, from 0 up", t.Bits())
	case zero.CanFloat():
		return "a number"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case t.Kind() == reflect.Slice:
		return "an array"
	}
	return "an object"
}

// encodeJSON encodes a reply as one line, with empty lists and maps in place of null.
func encodeJSON(reply any) ([]byte, error) {
	settable := reflect.New(reflect.TypeOf(reply))
	settable.Elem().Set(reflect.ValueOf(reply))
	wire.FillNils(settable.Interface())
	body, err := json.Marshal(settable.Interface())
	return append(body, '\n'), err
}
