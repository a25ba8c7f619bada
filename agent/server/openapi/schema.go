package openapi

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/server/codec"
)

type object = map[string]any

// schemas turns Go types into JSON Schema.
type schemas struct {
	errs     []error
	source   *source
	named    object
	types    map[string]reflect.Type
	requests map[reflect.Type]bool // the structs used in requests, in which no field is required
}

func (s *schemas) errorf(format string, args ...any) {
	s.errs = append(s.errs, fmt.Errorf(format, args...))
}

func (s *schemas) markRequest(t reflect.Type) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		s.markRequest(t.Elem())
	case reflect.Struct:
		s.requests[t] = true
		for _, field := range codec.JSONFields(t) {
			s.markRequest(field.Type)
		}
	}
}

// schemaOf returns a type's schema: a $ref for a named type of this module, and otherwise inline.
func (s *schemas) schemaOf(t reflect.Type) object {
	if t.Kind() == reflect.Pointer {
		return s.schemaOf(t.Elem())
	}
	if !strings.HasPrefix(t.PkgPath(), "xce/") {
		return s.inline(t)
	}
	if t.Kind() == reflect.Struct && t.PkgPath() != reflect.TypeFor[api.None]().PkgPath() {
		s.errorf("%v is on the wire, so a change to it would change the API; give package api a struct of its own", t)
	}
	if known, seen := s.types[t.Name()]; !seen {
		s.types[t.Name()] = t
		s.named[t.Name()] = withDescription(s.inline(t), s.withWireNames(s.source.docs[t.Name()], t))
	} else if known != t {
		s.errorf("%v and %v are both on the wire, so they need different names", known, t)
	}
	return object{"$ref": "#/components/schemas/" + t.Name()}
}

func (s *schemas) inline(t reflect.Type) object {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[json.RawMessage]():
		return object{"type": "object"}
	case t == reflect.TypeFor[[]byte]():
		return object{"type": "string", "contentEncoding": "base64"}
	case t.Implements(reflect.TypeFor[json.Marshaler]()), t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
	case zero.CanInt():
		return object{"type": "integer", "format": "int" + strconv.Itoa(max(32, t.Bits()))}
	case zero.CanUint():
		return object{"type": "integer", "format": "int64", "minimum": 0}
	case zero.CanFloat():
		return object{"type": "number"}
	case t.Kind() == reflect.Bool:
		return object{"type": "boolean"}
	case t.Kind() == reflect.String && len(s.source.enumValues[t.Name()]) > 0 && t.PkgPath() != "":
		return object{"type": "string", "enum": s.source.enumValues[t.Name()]}
	case t.Kind() == reflect.String:
		return object{"type": "string"}
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": s.schemaOf(t.Elem())}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": s.schemaOf(t.Elem())}
	case t.Kind() == reflect.Struct:
		return s.inlineStruct(t)
	}
	s.errorf("there is no schema for %v", t)
	return object{}
}

func (s *schemas) inlineStruct(t reflect.Type) object {
	properties, required := object{}, []string{}
	for name, field := range codec.JSONFields(t) {
		tag := field.Tag.Get("json")
		if tag == "" {
			s.errorf("%v.%s is on the wire, so it needs a name in JSON", t, field.Name)
		}
		schema, omitted := s.schemaOf(field.Type), strings.Contains(tag, ",omit")
		if field.Type.Kind() == reflect.Pointer && !omitted {
			schema = object{"anyOf": []object{schema, {"type": "null"}}}
		}
		properties[name] = withDescription(schema, s.fieldDoc(t, field))
		if behindPointer := len(field.Index) > 1 && t.Field(field.Index[0]).Type.Kind() == reflect.Pointer; !omitted && !behindPointer {
			required = append(required, name)
		}
	}
	schema := object{"type": "object", "properties": properties}
	if slices.Sort(required); len(required) > 0 && !s.requests[t] {
		schema["required"] = required
	}
	return schema
}

func (s *schemas) fieldDoc(t reflect.Type, field reflect.StructField) string {
	owner := t
	if last := len(field.Index) - 1; last > 0 {
		if owner = t.FieldByIndex(field.Index[:last]).Type; owner.Kind() == reflect.Pointer {
			owner = owner.Elem()
		}
	}
	return s.withWireNames(s.source.docs[owner.Name()+"."+field.Name], t)
}

// withWireNames replaces the Go names in a doc comment with what a client sees: JSON field names, paths and constants' values.
func (s *schemas) withWireNames(doc string, about reflect.Type) string {
	words := map[string]string{"MaxHold": fmt.Sprint(api.MaxHold.Seconds(), " seconds"), "MaxBulk": strconv.Itoa(api.MaxBulk)}
	for name, path := range s.source.endpoints {
		words[name] = path
	}
	if about.Kind() == reflect.Struct {
		for name, field := range codec.JSONFields(about) {
			words[field.Name] = "`" + name + "`"
		}
	}
	return regexp.MustCompile(`(model\.)?\b[A-Z]\w+`).ReplaceAllStringFunc(doc, func(word string) string {
		if wire, known := words[word]; known {
			return wire
		}
		return strings.TrimPrefix(word, "model.")
	})
}

func withDescription(schema object, description string) object {
	if description != "" {
		schema["description"] = description
	}
	return schema
}
