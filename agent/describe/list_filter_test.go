package describe

import (
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestListsOfValuesNarrowAList(t *testing.T) {
	c := newCluster(t)
	c.submit("", func(spec *model.Spec) { spec.Name, spec.Labels = "regr1", []model.Label{{Key: "qos", Value: "high"}} })
	c.submit("1-9", func(spec *model.Spec) { spec.Name = "a[1]" })
	first := c.Now.Wall()
	c.control(model.ActionHold, "2_[3-9]")
	c.schedule()
	c.exit("2_1", 0)
	c.pass(time.Hour)
	c.do(&state.Modify{Target: model.Target{Job: 2}, Change: state.Change{Project: new("late")}})
	c.submit("", func(spec *model.Spec) {
		spec.Name, spec.Request.User, spec.Request.PerHost = "regr*", "bob", model.Amounts{{Name: "vcs", N: 1}}
	})
	for _, test := range []struct {
		request api.ListRequest
		want    string
	}{
		{api.ListRequest{Users: []string{"bob", "eve"}}, "3"},
		{api.ListRequest{Users: []string{"bob"}, User: "ann"}, ""},
		{api.ListRequest{Queues: []string{"gone", "normal"}}, "1 2 3"},
		{api.ListRequest{Queues: []string{"gone"}}, ""},
		{api.ListRequest{Projects: []string{""}, Expand: true}, "1 2_2 3"},
		{api.ListRequest{Projects: []string{"late"}, Expand: true, Fold: true}, "2_[3-9]"},
		{api.ListRequest{Names: []string{"regr*", "a1"}}, "3"},
		{api.ListRequest{NamePattern: "regr*"}, "1 3"},
		{api.ListRequest{NamePattern: "a[1]"}, "2"},
		{api.ListRequest{Hosts: []string{"w1", "w2"}}, "1 2_2"},
		{api.ListRequest{Hosts: []string{"w1", "w2"}, All: true, Newest: true}, "2_1 2_2 1"},
		{api.ListRequest{Hosts: []string{"w3"}, All: true}, ""},
		{api.ListRequest{Labels: []string{"qos=high", "wckey="}}, "1"},
		{api.ListRequest{Labels: []string{"qos=low", "qos="}}, "2 3"},
		{api.ListRequest{Resources: []string{"vcs", "gpu"}}, "3"},
		{api.ListRequest{Until: &first}, "1 2"},
	} {
		for _, test.request.Limit = range []int{0, 1} {
			if ids, _ := c.list(test.request); strings.Join(ids, " ") != test.want {
				t.Errorf("%+v: got %v, want %s", test.request, ids, test.want)
			}
		}
	}
	if _, err := c.jobs().List(api.ListRequest{Labels: []string{"qos"}}); model.KindOf(err) != model.Invalid {
		t.Errorf("a label without a value gave %v", err)
	}
}

func TestAListByStateIsTheWholeListNarrowed(t *testing.T) {
	c := newCluster(t)
	c.submit("")
	c.submit("1-200")
	c.submit("")
	c.schedule()
	c.exit("1", 0)
	c.exit("2_2", 1)
	c.control(model.ActionHold, "2_[5-199:2]")
	c.control(model.ActionKill, "2_[6-200:6]")
	c.schedule()
	check := func() {
		for picks := 1; picks < 1<<len(everyState()); picks++ {
			for _, request := range []api.ListRequest{{All: true}, {All: true, Expand: true}, {All: true, Expand: true, Newest: true}} {
				all := must(c.jobs().List(request)).Jobs
				for i, state := range everyState() {
					if picks>>i&1 == 1 {
						request.States = append(request.States, state)
					}
				}
				request.Limit = 50
				want := slices.DeleteFunc(all, func(job api.Job) bool { return !slices.Contains(request.States, job.State) })
				if got, _ := c.list(request); !slices.EqualFunc(got, want, func(id string, job api.Job) bool { return id == job.ID }) {
					t.Fatalf("%+v: got %v", request, got)
				}
			}
		}
	}
	check()
	c.control(model.ActionStop, "2_[1-20]", "3")
	check()
}
