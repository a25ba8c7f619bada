package codec

import (
	"bytes"
	"encoding/json"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestQueryFillsEveryKindOfField(t *testing.T) {
	type request struct {
		api.StepID
		States []model.State `json:"states"`
		IDs    []string      `json:"ids"`
		Since  *time.Time    `json:"since"`
		Rank   *int32        `json:"rank"`
		Hold   api.Seconds   `json:"hold"`
	}
	var got request
	expect.NoError(t, DecodeQuery("id=a,b&serial=3&states=RUN&ids=1_[2,4],5&since=2030-01-01T02:00:00+02:00&rank=-1&hold=0.5", &got))
	if !got.Since.Equal(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)) {
		t.Errorf("got the time %v", got.Since)
	}
	want := request{api.StepID{ID: "a,b", Serial: 3}, []model.State{model.Runs}, []string{"1_[2,4]", "5"}, got.Since, new(int32(-1)), 0.5}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	expect.Refusal(t, DecodeQuery("serial=4294967296", &got), model.Invalid, "32 bits")
}

// A query that is accepted means what the same fields would in JSON.
func FuzzQuery(f *testing.F) {
	f.Add("all&states=PEND,RUN&ids=1_[2,4],5&since=2030-01-01T02:00:00+02:00&limit=7&name=a%20b")
	f.Add("user=ann&user=%zz;")
	f.Fuzz(func(t *testing.T, query string) {
		var fromQuery, fromJSON api.ListRequest
		err := DecodeQuery(query, &fromQuery)
		if expect.NilOrInvalid(t, err); err != nil {
			return
		}
		values, _ := url.ParseQuery(query)
		if ids := strings.Join(fromQuery.IDs, ","); ids != strings.Join(values["ids"], ",") || fromQuery.Name != values.Get("name") {
			t.Fatalf("%q became %+v", query, fromQuery)
		}
		first, err := json.Marshal(fromQuery)
		if err != nil || bytes.Contains(first, []byte(`\ufffd`)) {
			return // JSON cannot hold that time or text
		}
		expect.NoError(t, DecodeJSON(first, &fromJSON))
		if second, _ := json.Marshal(fromJSON); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
