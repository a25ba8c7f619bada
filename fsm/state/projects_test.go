package state

import (
	"slices"
	"testing"
	"time"

	"xce/fsm/model"
)

func TestUnlistedProjectsAreOneAccount(t *testing.T) {
	r := newRig(t, "w1")
	r.submit(inProject("a"))
	r.submit(inProject("b"))
	r.start("1", "w1")
	r.start("2", "w1")
	r.sleep(time.Hour)
	backup := r.History(Account{Project: "a"}).Average + r.History(Account{Project: "b"}).Average

	r.do(controller("c1", model.Format2))
	history, holding := r.HistoryAndShare(Account{})
	if accounts := slices.Collect(r.Accounts()); !slices.Equal(accounts, []Account{{}, {User: "ann"}}) || history.Average != backup || holding != FullShare/2 {
		t.Fatalf("the accounts are %v, and the first has %+v and holds %d", accounts, history, holding)
	}

	r.policy(func(p *model.Policy) { p.Shares.Projects = atMost("a", 1) })
	if history, holding := r.HistoryAndShare(Account{Project: "a"}); history.Average != 0 || holding != FullShare/4 || r.CurrentShare(Account{}) != FullShare/4 {
		t.Errorf("once listed, it has %+v and holds %d", history, holding)
	}
}

func TestUnlistedProjectsShareALimitOnceSomeAreListed(t *testing.T) {
	r := newRulesRig(t)
	r.policy(func(p *model.Policy) {
		p.Limits = []model.Limit{{Name: "each", Per: model.Per{Project: true}, Max: atMost(model.Jobs, 1)}}
	})
	for _, project := range []string{"a", "b", "c", "chip"} {
		r.submit(inProject(project))
	}
	r.start("1", "w1")
	r.start("2", "w1")
	r.policy(func(p *model.Policy) { p.Shares.Projects = atMost("chip", 1) })
	if r.place("3", "w1") {
		t.Error("a made-up project escaped the limit")
	}
	r.start("4", "w1")
	r.policy(func(p *model.Policy) {
		p.Limits = append(p.Limits, model.Limit{Name: "c", Match: model.Match{Projects: []string{"c"}}, Max: atMost(model.Slots, 1)})
	})
	r.start("3", "w1")
}
