package dashboard

import (
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"

	"xce/agent/internode"
	"xce/fsm/model"
)

const (
	sessionLife     = 12 * time.Hour
	maxSessions     = 10_000 // links included
	maxUserSessions = 32
)

// sessions holds the sign-in links that a node has given out, and the sessions that they have opened. They are kept
// only in memory.
type sessions struct {
	mu           sync.Mutex
	bySecretHash map[digest]*session
}

// digest is the hash of a secret. The map is keyed by it, so that a lookup's timing reveals nothing about a secret.
type digest = [sha256.Size]byte

func hashSecret(secret string) digest { return sha256.Sum256([]byte(secret)) }

type session struct {
	internode.SignInRequest
	expires time.Time
	opened  bool // false while it is still an unused link
}

// quotaKey identifies whose quota a session counts against. It includes the node that forwarded the user, or a worker
// could evict anyone's sessions.
func (s *session) quotaKey() [2]string {
	if s.Identity == nil {
		return [2]string{s.User}
	}
	return [2]string{s.User, s.Identity.Session.Via.Name}
}

// viaWorker reports whether a session was requested through a worker. All such sessions together get only half of
// maxSessions, since a worker can forward any number of users, and a user can ask through any number of workers.
func (s *session) viaWorker() bool {
	return s.Identity != nil && s.Identity.Session.Via.Role == model.RoleWorker
}

// addLink stores a new link, and returns its secret. A user who has too many loses the one that expires first.
func (s *sessions) addLink(invitation internode.SignInRequest, now time.Time) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	link := &session{SignInRequest: invitation, expires: now.Add(invitation.TTL.Duration())}
	var count, viaWorkers int
	var soonest digest
	for key, other := range s.bySecretHash {
		if !now.Before(other.expires) {
			delete(s.bySecretHash, key)
			continue
		}
		if other.viaWorker() {
			viaWorkers++
		}
		if other.quotaKey() == link.quotaKey() {
			if count++; count == 1 || other.expires.Before(s.bySecretHash[soonest].expires) {
				soonest = key
			}
		}
	}
	switch {
	case count >= maxUserSessions:
		delete(s.bySecretHash, soonest)
	case len(s.bySecretHash) >= maxSessions:
		return "", model.Errorf(model.Conflict, "the dashboard has reached its limit of %d sessions; try again later", maxSessions)
	case link.viaWorker() && viaWorkers >= maxSessions/2:
		return "", model.Errorf(model.Conflict, "the dashboard has reached its limit of %d sessions from workers; run this on a controller", maxSessions/2)
	}
	return s.put(link), nil
}

func (s *sessions) put(entry *session) (secret string) {
	if s.bySecretHash == nil {
		s.bySecretHash = map[digest]*session{}
	}
	secret = rand.Text()
	s.bySecretHash[hashSecret(secret)] = entry
	return secret
}

func (s *sessions) redeemLink(secret string, now time.Time) (string, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	link := s.bySecretHash[hashSecret(secret)]
	if link == nil || link.opened || !now.Before(link.expires) {
		return "", false
	}
	delete(s.bySecretHash, hashSecret(secret))
	return s.put(&session{SignInRequest: link.SignInRequest, expires: now.Add(sessionLife), opened: true}), true
}

func (s *sessions) find(secret string, now time.Time) *internode.SignInRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.bySecretHash[hashSecret(secret)]; found != nil && found.opened && now.Before(found.expires) {
		return &found.SignInRequest
	}
	return nil
}

func (s *sessions) end(secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.bySecretHash, hashSecret(secret))
}
