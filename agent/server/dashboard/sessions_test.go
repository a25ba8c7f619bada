package dashboard

import (
	"strconv"
	"testing"
	"time"

	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestSessionsExpire(t *testing.T) {
	var s sessions
	now := time.Now()
	link, _ := s.addLink(internode.SignInRequest{User: "ann", TTL: 60}, now)
	if s.find(link, now) != nil {
		t.Error("a link serves as a session")
	}
	if _, ok := s.redeemLink(link, now.Add(time.Minute)); ok {
		t.Error("an expired link opens")
	}
	session, _ := s.redeemLink(link, now)
	if _, ok := s.redeemLink(session, now); ok {
		t.Error("a session opens its successor")
	}
	if found := s.find(session, now.Add(sessionLife-time.Second)); found == nil || found.User != "ann" {
		t.Errorf("near its end the session is %+v", found)
	}
	if s.find(session, now.Add(sessionLife)) != nil {
		t.Error("the session outlives its time")
	}
}

func TestSessionsAreBounded(t *testing.T) {
	var s sessions
	now := time.Now()
	through := func(node string) internode.SignInRequest {
		return internode.SignInRequest{User: "root", TTL: 60, Identity: &internode.ForwardedIdentity{Session: &internode.Session{Via: pki.Peer{Name: node}}}}
	}
	ofAdmin, _ := s.addLink(through("c1"), now)
	for i := range 2 * maxUserSessions {
		_, _ = s.addLink(through("w1"), now.Add(time.Duration(i+1)))
	}
	if _, ok := s.redeemLink(ofAdmin, now); !ok || len(s.bySecretHash) != 1+maxUserSessions {
		t.Errorf("after a worker's flood %d are held, and that the admin's link works is %v", len(s.bySecretHash), ok)
	}
	for i := len(s.bySecretHash); i < maxSessions; i++ {
		s.put(&session{SignInRequest: internode.SignInRequest{User: strconv.Itoa(i)}, expires: now.Add(time.Minute)})
	}
	if _, err := s.addLink(through("w2"), now); err == nil {
		t.Error("there is no limit")
	}
	if _, err := s.addLink(through("w2"), now.Add(time.Hour)); err != nil {
		t.Errorf("expired links still count: %v", err)
	}
}

func TestWorkersLeaveRoomForOtherSessions(t *testing.T) {
	var s sessions
	now := time.Now()
	through := func(role model.Role, user string) internode.SignInRequest {
		return internode.SignInRequest{User: user, TTL: 60, Identity: &internode.ForwardedIdentity{Session: &internode.Session{Via: pki.Peer{Name: string(role), Role: role}}}}
	}
	for i := range maxSessions / 2 {
		s.put(&session{SignInRequest: through(model.RoleWorker, strconv.Itoa(i)), expires: now.Add(time.Minute)})
	}
	_, err := s.addLink(through(model.RoleWorker, "ann"), now)
	expect.Refusal(t, err, model.Conflict, "from workers")
	_, err = s.addLink(through(model.RoleController, "ann"), now)
	expect.NoError(t, err)
}
