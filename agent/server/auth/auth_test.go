package auth

import (
	"slices"
	"testing"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/fsm/model"
	"xce/fsm/state"
)

var (
	asRoot = &internode.ForwardedIdentity{Name: "root", Owner: true}
	asAnn  = &internode.ForwardedIdentity{Name: "ann", UID: 1000, GID: 1000}
)

func TestHowFarANodeIsTrusted(t *testing.T) {
	const controller, worker = model.RoleController, model.RoleWorker
	owner := internode.ForwardedIdentity{Name: "xce", UID: 900, Owner: true}
	operator := internode.ForwardedIdentity{Name: "bo", UID: 1001, GroupNames: []string{"ops"}}
	for name, test := range map[string]struct {
		user                   internode.ForwardedIdentity
		by                     model.Role
		trust, admin, confined bool
	}{
		"root on a controller":         {user: *asRoot, by: controller, admin: true},
		"a controller's own user":      {user: owner, by: controller, admin: true},
		"an admin on a controller":     {user: operator, by: controller, admin: true},
		"a user on a controller":       {user: *asAnn, by: controller},
		"root on a worker":             {user: *asRoot, by: worker, confined: true},
		"root's name on a worker":      {user: internode.ForwardedIdentity{Name: "root", UID: 5}, by: worker, confined: true},
		"root's uid on a worker":       {user: internode.ForwardedIdentity{Name: "toor"}, by: worker, confined: true},
		"a worker's own user":          {user: owner, by: worker},
		"an admin on a worker":         {user: operator, by: worker},
		"root on a trusted worker":     {user: *asRoot, by: worker, trust: true, admin: true},
		"an admin on a trusted worker": {user: operator, by: worker, trust: true, admin: true},
		"a trusted worker's own user":  {user: owner, by: worker, trust: true},
	} {
		policy := model.DefaultPolicy()
		policy.Admins.Groups, policy.Settings.TrustWorkerRoot = []string{"ops"}, test.trust
		var c Principal
		if c.fromNode(test.user, pki.Peer{Role: test.by}, policy); c.Admin != test.admin || c.Is(WorkerRoots) != test.confined {
			t.Errorf("%s: admin is %t and confined is %t", name, c.Admin, c.Is(WorkerRoots))
		}
	}
}

func TestWorkerCannotGiveRootsGroup(t *testing.T) {
	policy := model.DefaultPolicy()
	policy.Queues[0].Allowed.Groups = []string{"root", "lab"}
	ann := internode.ForwardedIdentity{Name: "ann", UID: 1000, Groups: []uint32{0, 7, 8}, GroupNames: []string{"root", "lab", "unnamed"}}
	var direct, relayed Principal
	direct.fromNode(ann, pki.Peer{Role: model.RoleController}, policy)
	relayed.fromNode(ann, pki.Peer{Role: model.RoleWorker}, policy)
	if direct.GID != 0 || len(direct.GIDs) != 3 || !slices.Equal(direct.Groups, []string{"root", "lab"}) {
		t.Errorf("through a controller: %+v", direct)
	}
	if relayed.GID != noGroup || !slices.Equal(relayed.GIDs, []uint32{7, 8}) || !slices.Equal(relayed.Groups, []string{"lab"}) {
		t.Errorf("through a worker: %+v", relayed)
	}
}

func TestStaleViewNeverCallsAMemberRemoved(t *testing.T) {
	founder := pki.Peer{Name: "c1", ID: "a", Role: model.RoleController}
	old := pki.Peer{Name: "w", ID: "b", Role: model.RoleWorker, Since: 2}
	heir := pki.Peer{Name: "w", ID: "c", Role: model.RoleWorker, Since: 4}
	enroll := func(p pki.Peer) state.Command {
		return &state.Enroll{Node: model.Node{Name: p.Name, ID: p.ID, Role: p.Role}}
	}
	const member, unknown, gone = "", model.Unavailable, model.Removed

	view := state.New()
	for index, step := range []struct {
		command state.Command
		want    [3]model.Kind
	}{
		{nil, [...]model.Kind{unknown, unknown, unknown}},
		{enroll(founder), [...]model.Kind{member, unknown, unknown}},
		{enroll(old), [...]model.Kind{member, member, unknown}},
		{&state.Remove{Name: "w"}, [...]model.Kind{member, gone, unknown}},
		{enroll(heir), [...]model.Kind{member, gone, member}},
	} {
		if step.command != nil {
			view.Apply(uint64(index), 1, []state.Command{step.command})
		}
		for i, p := range []pki.Peer{founder, old, heir} {
			if got := model.KindOf(CheckMember(view, p)); got != step.want[i] {
				t.Errorf("at index %d, node %s is %q, want %q", index, p.ID, got, step.want[i])
			}
		}
	}
}

func TestWhichRoutesAnExpiredCertificateMayCall(t *testing.T) {
	const hour, expires = model.Time(time.Hour), model.Time(1000 * time.Hour)
	view := state.New()
	view.Apply(1, 1, []state.Command{&state.Enroll{Node: model.Node{Name: "w", Expires: expires}}})
	for name, test := range map[string]struct {
		shown, now     model.Time
		renewal, other model.Kind
	}{
		"good":               {expires, expires - 1, "", ""},
		"replaced, but good": {expires - hour, expires - 2*hour, "", ""},
		"expired":            {expires, expires, "", model.Unavailable},
		"never announced":    {expires + hour, expires + 2*hour, "", model.Unavailable},
		"replaced":           {expires - hour, expires, model.Unauthenticated, model.Unauthenticated},
		"past the grace":     {expires, expires.Add(pki.RenewalGrace) + 1, model.Unauthenticated, model.Unauthenticated},
	} {
		for open, want := range map[Kinds]model.Kind{Members | ExpiredMembers: test.renewal, Members: test.other} {
			if err := checkCertificate(view, pki.Peer{Name: "w", Expires: test.shown}, open, test.now); model.KindOf(err) != want {
				t.Errorf("%s, at a route open to %b: %v", name, open, err)
			}
		}
	}
}
