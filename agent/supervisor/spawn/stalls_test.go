package spawn

import (
	"fmt"
	"slices"
	"testing"
)

func TestStallsBlockOnlyRequestsThatWouldHangToo(t *testing.T) {
	const ann, bob = 1, 2
	s := newStalls(MaxStallLimit)
	add := func(who owner, count int, verb verb, mount string) {
		for range count {
			s.all[&conn{owner: who}] = access{verb, fmt.Sprint(mount, "/", len(s.all)), mount}
		}
	}
	expect := func(who owner, a access, want bool) {
		t.Helper()
		avoid, err := s.toAvoid(who, false)
		if got := slices.ContainsFunc(avoid, func(stalled access) bool { return stalled.covers(a) }); got != want || err != nil {
			t.Errorf("uid %d keeps off %+v: %v, %v", who, a, got, err)
		}
	}
	write, read := access{opening, "/frozen/new", "/frozen"}, access{searching, "/frozen/new", "/frozen"}
	add(ann, s.perMount-1, opening, "/frozen")
	expect(ann, write, false)
	add(ann, 1, opening, "/frozen")
	expect(ann, write, true)
	expect(ann, read, false)
	expect(bob, write, false)
	expect(ann, access{opening, "/frozen/inner/new", "/frozen/inner"}, false)

	s.all[&conn{owner: bob}], s.all[&conn{owner: bob}] = access{Verb: searching, Path: "/a"}, access{Verb: searching, Path: "/a"}
	expect(bob, access{Verb: searching, Path: "/a"}, true)
	expect(bob, access{Verb: searching, Path: "/b"}, false)

	for who := range owner(s.perSharedMount) {
		add(100+who, 1, entering, "/nfs")
	}
	expect(bob, access{opening, "/nfs/new", "/nfs"}, true)

	for i := range s.perOwner - s.perMount {
		add(ann, 1, entering, fmt.Sprint("/own", i))
	}
	if _, err := s.toAvoid(ann, false); replyTo(err).Retry == nil {
		t.Errorf("at her bound, ann gets %v", err)
	}
	expect(bob, write, false)
	add(3, s.total-len(s.all), entering, "/more")
	if _, err := s.toAvoid(bob, false); err == nil || !replyTo(err).Failure.Host {
		t.Errorf("at the host's bound, bob gets %v", err)
	}
	if _, err := s.toAvoid(-1, true); err != nil {
		t.Errorf("there a hook gets %v", err)
	}
}
