package admin

import (
	"reflect"
	"strings"
	"testing"

	"xce/agent/describe"
	"xce/fsm/model"
)

// eachChange changes each number, flag and string within a value in turn, and calls check while it is changed.
func eachChange(v reflect.Value, path string, check func(path string)) {
	defer v.Set(reflect.ValueOf(v.Interface()))
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			eachChange(value, path+"."+field.Name, check)
		}
		return
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		eachChange(v.Index(0), path, check)
		return
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("x")
	default:
		v.SetInt(1e9)
	}
	check(path)
}

func TestQueueShowHasEveryKeyOfAQueue(t *testing.T) {
	var queue model.Queue
	shown := func() string {
		var out strings.Builder
		if err := queuePage(describe.QueueSettings(&queue)).Write(&out); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	blank := shown()
	eachChange(reflect.ValueOf(&queue).Elem(), "Queue", func(path string) {
		if shown() == blank {
			t.Errorf("%s is not shown; give api.Queue a field with a show tag, and fill it in describe.QueueSettings", path)
		}
	})
}
