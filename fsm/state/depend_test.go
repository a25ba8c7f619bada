package state

import (
	"fmt"
	"testing"
	"time"

	"xce/fsm/model"
)

func TestDependencyCountsWheneverItsParentEnded(t *testing.T) {
	for _, c := range []struct {
		on   string
		code int32 // of element 2
		want string
	}{
		{"ok:1", 0, "ready"}, {"ok:1", 1, "dependency"}, {"fail:1", 0, "dependency"}, {"fail:1", 1, "ready"},
		{"any:1", 1, "ready"}, {"start:1", 1, "ready"},
		{"ok:1_4", 1, "ready"}, {"ok:1_2", 1, "dependency"}, {"ok:1_[2-4:2]", 1, "dependency"}, {"fail:1_4", 1, "dependency"},
	} {
		for _, when := range []string{"before", "after", "expired"} {
			t.Run(fmt.Sprint(c.on, "/", c.code, "/", when), func(t *testing.T) {
				r := newRig(t, "w1")
				r.submit(array("2-6:2"))
				if when == "before" {
					r.submit(after(c.on))
					r.expect("2", "blocked")
				}
				r.runToEnd("1_2", c.code)
				r.runToEnd("1_4", 0)
				r.runToEnd("1_6", 0)
				if when == "expired" {
					if r.sleep(8 * day); !r.Expired(1) {
						t.Fatal("the record is still there")
					}
				}
				if when != "before" {
					r.submit(after(c.on))
				}
				r.expect("2", c.want)
			})
		}
	}
}

func TestFailurePassesDownAChain(t *testing.T) {
	r := newRig(t, "w1")
	r.submit()
	r.submit(after("ok:1"))
	r.submit(after("ok:2"))
	r.submit(after("any:3"), after("start:1"))
	r.runToEnd("1", 3)
	r.expect("3", "dependency")
	r.expect("4", "ready")
}

func TestEachPairsElementsByIndex(t *testing.T) {
	r := newRig(t, "w1")
	r.submit(array("1-9"))
	r.submit(array("3-9:2"))
	r.submit(array("3,5,9"), after("each:1"), after("each:2"))
	r.runToEnd("1_3", 0)
	r.expect("3_3", "blocked")
	r.runToEnd("2_3", 0)
	r.expect("3_3", "ready")
	r.runToEnd("2_5", 1)
	r.expect("3_5", "dependency")
	r.expect("3_9", "blocked")
	r.do(control(model.ActionKill, "1"))
	r.expect("3_9", "dependency")
	r.expect("3_3", "ready")
}

func TestImpossibleDependenciesAreRefused(t *testing.T) {
	r := newRig(t)
	r.submit()
	r.submit(array("1-3"))
	for _, submit := range []*Submit{
		submission(after("ok:3")), submission(after("ok:0")), submission(after("ok:1_1")), submission(after("ok:2_[3-4]")),
		submission(after("each:2")), submission(array("1"), after("each:1")), submission(array("3-4"), after("each:2")),
	} {
		if r.try(submit).Refusal == nil || r.LastJob != 2 {
			t.Errorf("%v was accepted", submit.Spec.After)
		}
	}
}

func TestRetryIsNotAnOutcome(t *testing.T) {
	r := newRig(t, "w1")
	r.submit(func(spec *model.Spec) { spec.Retries = 2 })
	r.submit(after("ok:1"))
	for _, pause := range []time.Duration{time.Second, 2 * time.Second} {
		r.runToEnd("1", 1)
		r.sleep(pause - 1)
		r.expect("1", "blocked")
		r.expect("2", "blocked")
		r.sleep(1)
	}
	r.runToEnd("1", 1)
	r.expect("1", "failed")
	r.expect("2", "dependency")

	r.do(control(model.ActionRequeue, "1"))
	r.do(control(model.ActionRequeue, "2"))
	r.runToEnd("1", 0)
	r.expect("2", "ready")
	if attempt := r.Run(r.ref("1")).Attempt; attempt != 4 {
		t.Errorf("attempt %d, want 4", attempt)
	}
}

func TestListedElementsMayEndInAnyOrder(t *testing.T) {
	r := newRig(t, "w1")
	r.submit(array("1-6"))
	r.submit(after("ok:1_[1-5:2]"))
	for _, label := range []string{"1_5", "1_2", "1_1", "1_6"} {
		r.runToEnd(label, 0)
		r.expect("2", "blocked")
	}
	r.runToEnd("1_3", 0)
	r.expect("2", "ready")
}

func TestAftercorrNeedsTheWholeJobWhereThereIsNoPartner(t *testing.T) {
	for code, want := range []string{"ready", "dependency"} {
		r := newestRig(t, "w1")
		r.submit(array("1-2"))
		r.submit(sbatch, after("each:1"))
		r.submit(sbatch, array("2-3"), after("each:1"))
		r.submit(sbatch, array("7-8"), after("each:2"))
		r.runToEnd("1_2", 0)
		r.expect("2", "blocked")
		r.expect("3_2", "ready")
		r.expect("3_3", "blocked")
		r.runToEnd("1_1", int32(code))
		r.expect("2", want)
		r.expect("3_3", want)
		if code == 0 {
			r.expect("5_7", "blocked")
			r.runToEnd("2", 0)
		}
		r.expect("5_7", want)
		r.sleep(8 * day)
		r.submit(sbatch, array("2-3"), after("each:1"))
		r.expect("7_2", "ready")
		r.expect("7_3", want)
	}
}

func TestAListWaitsAgainForAnElementThatIsRequeued(t *testing.T) {
	r := newestRig(t, "w1")
	r.submit(array("1-4"))
	r.submit(after("ok:1_[1-3]"))
	r.submit(after("ok:1_[1-3]"))
	r.runToEnd("1_1", 1)
	r.runToEnd("1_2", 0)
	r.do(control(model.ActionKill, "3"))
	r.do(control(model.ActionRequeue, "1_1"))
	r.runToEnd("1_3", 0)
	r.expect("2", "blocked")
	r.runToEnd("1_1", 0)
	r.expect("2", "ready")
}

func TestEachWaitsForEveryPartnerInAnyOrder(t *testing.T) {
	for _, order := range [][]int{{1, 2, 3, 4}, {4, 3, 2, 1}, {3, 1, 4, 2}} {
		r := newestRig(t, "w1")
		for range order {
			r.submit(array("1-2"))
		}
		r.submit(array("1-2"), after("each:1:2:3:4"))
		for _, id := range order {
			r.expect("5_1", "blocked")
			r.runToEnd(fmt.Sprint(id, "_1"), 0)
		}
		r.expect("5_1", "ready")
		r.do(control(model.ActionKill, "3"))
		r.expect("5_2", "dependency")
	}
}
