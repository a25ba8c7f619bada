package describe

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

func TestListNarrowsAndOrders(t *testing.T) {
	c := newCluster(t)
	c.submit("")
	c.submit("1-9", func(spec *model.Spec) { spec.Name = "Sweep" })
	c.submit("", func(spec *model.Spec) { spec.Request.User = "bob" })
	c.control(model.ActionHold, "2_[3-9]", "3")
	c.schedule()
	c.exit("1", 0)
	c.pass(time.Hour)
	c.control(model.ActionKill, "2_[5-6]")
	host := c.show("2_1").Hosts[0]
	for _, test := range []struct {
		request api.ListRequest
		want    string
	}{
		{api.ListRequest{All: true, Newest: true}, "3 2 1"},
		{api.ListRequest{All: true, Newest: true, User: "ann"}, "2 1"},
		{api.ListRequest{All: true, Newest: true, IDs: []string{"1", "2_[1-2]"}}, "2_1 2_2 1"},
		{api.ListRequest{Search: "sWE"}, "2"},
		{api.ListRequest{Host: host, IDs: []string{"2_1", "2_3", "1"}, All: true}, "2_1"},
		{api.ListRequest{Expand: true, Fold: true}, "2_1 2_2 2_[3-4] 2_[7-9] 3"},
		{api.ListRequest{Expand: true, Fold: true, All: true, Since: new(c.Now.Wall())}, "2_1 2_2 2_[3-4] 2_[5-6] 2_[7-9] 3"},
	} {
		for _, test.request.Limit = range []int{0, 1} {
			ids, pages := c.list(test.request)
			if strings.Join(ids, " ") != test.want || test.request.Limit == 1 && pages != len(ids) {
				t.Errorf("%+v: got %v on %d pages, want %s", test.request, ids, pages, test.want)
			}
		}
	}
}

func TestNewestIsTheListReversed(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, 2)), newCluster(t)
	for range 300 {
		c.submit("", func(spec *model.Spec) { spec.Request.User = []string{"ann", "bob"}[random.IntN(2)] })
		if random.IntN(2) == 0 {
			c.control(model.ActionKill, c.LastJob.String())
		}
	}
	for _, request := range []api.ListRequest{{}, {All: true}, {User: "ann"}, {User: "bob", All: true}} {
		want, _ := c.list(request)
		slices.Reverse(want)
		request.Newest, request.Limit = true, 7
		if got, _ := c.list(request); !slices.Equal(got, want) || len(got) < 50 {
			t.Errorf("%+v: got %v, want %v", request, got, want)
		}
	}
}

func TestFoldedRowsUnfoldToTheSame(t *testing.T) {
	random, c := rand.New(rand.NewPCG(3, 4)), newestCluster(t)
	c.submit("0-20,30-90:3", func(spec *model.Spec) { spec.Frontend = model.Sbatch })
	actions := []model.Action{model.ActionKill, model.ActionStop, model.ActionResume, model.ActionHold, model.ActionRelease, model.ActionRequeue}
	for range 100 {
		id := c.Job(1).DisplayID(random.Int32N(c.Job(1).Array.Size()))
		c.Apply(c.Index+1, c.Now, []state.Command{&state.Control{Action: actions[random.IntN(len(actions))], Targets: must(ParseIDs([]string{id}))}})
		c.schedule()
		var got []api.Job
		for _, row := range must(c.jobs().List(api.ListRequest{All: true, Expand: true, Fold: true})).Jobs {
			for row.ID = range row.ElementIDs() {
				row.Array = nil
				got = append(got, row)
				row.ElementID++
			}
		}
		if want := must(c.jobs().List(api.ListRequest{All: true, Expand: true})).Jobs; !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestListTellsHowExpiredJobsEnded(t *testing.T) {
	c := newCluster(t)
	c.submit("1-2")
	c.schedule()
	c.exit("1_1", 0)
	c.exit("1_2", 1)
	c.pass(8 * 24 * time.Hour)
	wantJSON(t, must(c.jobs().List(api.ListRequest{IDs: []string{"1", "1_1", "2"}})),
		`"jobs":[],"expired":[{"id":"1","state":"EXIT"},{"id":"1_1","state":"DONE"}]`)
}

func TestLaterPagesNeedNoPassOfTheirOwn(t *testing.T) {
	c := newCluster(t)
	c.submit("1-100")
	c.schedule()
	var explainer Explainer
	request := api.ListRequest{Expand: true, Limit: 40}
	turn := func() (last api.Job, explained *state.State) {
		reply := must(explainer.JobsOf(c.Fork(), c.Now, nil).List(request))
		request.Cursor = reply.Cursor
		return reply.Jobs[len(reply.Jobs)-1], explainer.view
	}
	_, first := turn()
	c.exit("1_1", 0)
	if row, explained := turn(); explained != first || row.Reason != "resources" {
		t.Errorf("the second page made a pass, or is wrong: %+v", row)
	}
	c.control(model.ActionStop, "1_100")
	if row, _ := turn(); row.Reason != "held" {
		t.Errorf("a changed element kept its old reason: %+v", row)
	}
}

// Each question is about a view of its own, as on a busy cluster.
func BenchmarkAmongAMillion(b *testing.B) {
	c := newCluster(b)
	c.submit("")
	spec := c.Job(1).Spec
	batch := slices.Repeat([]state.Command{&state.Submit{Spec: spec}}, 1000)
	for range 1000 {
		c.Apply(c.Index+1, c.Now, batch)
	}
	for range 100 {
		c.submit("", func(spec *model.Spec) { spec.Request.User = "bob" })
	}
	c.schedule()
	b.Run("show", func(b *testing.B) {
		for b.Loop() {
			c.show("500000")
		}
	})
	for name, request := range map[string]api.ListRequest{
		"user": {User: "bob", All: true, Details: true}, "newest": {All: true, Newest: true, Limit: 100}, "fruitless page": {Search: "none"},
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(c.jobs().List(request))
			}
		})
	}
}
