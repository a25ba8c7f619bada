package codec

import (
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"xce/agent/server/validate"
	"xce/fsm/model"
)

// FitsQuery reports whether every field of a request type can be a query parameter.
func FitsQuery(request reflect.Type) bool {
	for _, field := range JSONFields(request) {
		t := field.Type
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.String {
			t = t.Elem()
		}
		if composite := []reflect.Kind{reflect.Slice, reflect.Array, reflect.Map, reflect.Struct}; slices.Contains(composite, t.Kind()) && t != reflect.TypeFor[time.Time]() {
			return false
		}
	}
	return true
}

// DecodeQuery fills in a request that FitsQuery.
func DecodeQuery(query string, into any) error {
	values, err := url.ParseQuery(query)
	if err != nil {
		return validate.Errorf("the query is malformed: %.200s", err.Error())
	}
	request := reflect.ValueOf(into).Elem()
	fields := JSONFields(request.Type())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		field, known := fields[name]
		if !known {
			return errUnknownField(name, request.Type())
		}
		switch target, texts := request.FieldByIndex(field.Index), values[name]; {
		case target.Kind() == reflect.Slice:
			for _, item := range model.SplitIDs(strings.Join(texts, ","), ',') {
				target.Set(reflect.Append(target, reflect.ValueOf(item).Convert(target.Type().Elem())))
			}
		case len(texts) > 1:
			return validate.Errorf("%q is given %d times, and takes one value", name, len(texts))
		default:
			if target.Kind() == reflect.Pointer {
				target.Set(reflect.New(target.Type().Elem()))
				target = target.Elem()
			}
			if !setFromText(target, texts[0]) {
				return validate.Errorf("%q takes %s, not %.60q", name, typeInWords(target.Type()), texts[0])
			}
		}
	}
	return nil
}

func setFromText(target reflect.Value, text string) bool {
	var value any
	var err error
	switch {
	case target.Kind() == reflect.String:
		value = text
	case target.Kind() == reflect.Bool && text == "": // as in ?all
		value = true
	case target.Kind() == reflect.Bool:
		value, err = strconv.ParseBool(text)
	case target.CanInt():
		value, err = strconv.ParseInt(text, 10, target.Type().Bits())
	case target.CanUint():
		value, err = strconv.ParseUint(text, 10, target.Type().Bits())
	case target.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		target.SetFloat(number)
		return err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
	default: // the + of a time zone becomes a space unless it is escaped
		value, err = time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+"))
	}
	target.Set(reflect.ValueOf(value).Convert(target.Type()))
	return err == nil
}
