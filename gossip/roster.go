package gossip

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"xce/fsm/model"
)

// sighting is a member at one gossip address. A member that has moved has two,
// until the old one is found dead.
type sighting struct {
	Member
	at string
}

// roster holds who is alive, and the events that nobody has read yet.
type roster struct {
	self   string
	events chan Event
	wake   chan struct{}

	mu        sync.Mutex
	sightings map[string][]sighting // by name; the last is the one that counts
	addresses map[string]int        // how many sightings each gossip address has
	unread    map[string]Event      // by name, so at most one for each member
	order     []string              // the keys of unread, oldest first
}

func newRoster(self string) *roster {
	return &roster{
		self: self, events: make(chan Event), wake: make(chan struct{}, 1),
		sightings: map[string][]sighting{}, addresses: map[string]int{}, unread: map[string]Event{},
	}
}

func (r *roster) update(seen sighting, alive bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before, wasAlive := r.current(seen.Name)

	all := r.sightings[seen.Name]
	if i := slices.IndexFunc(all, func(s sighting) bool { return s.at == seen.at }); i >= 0 {
		all = slices.Delete(all, i, i+1)
		r.addresses[seen.at]--
	}
	if alive {
		all = append(all, seen)
		slices.SortStableFunc(all, func(a, b sighting) int { return cmp.Compare(a.Incarnation, b.Incarnation) })
		r.addresses[seen.at]++
	}
	r.sightings[seen.Name] = all
	if len(all) == 0 {
		delete(r.sightings, seen.Name)
	}
	if r.addresses[seen.at] == 0 {
		delete(r.addresses, seen.at)
	}

	switch after, isAlive := r.current(seen.Name); {
	case seen.Name == r.self:
	case isAlive && after != before:
		r.post(Event{Member: after})
	case wasAlive && !isAlive:
		r.post(Event{Member: before, Left: true})
	}
}

func (r *roster) current(name string) (Member, bool) {
	if all := r.sightings[name]; len(all) > 0 {
		return all[len(all)-1].Member, true
	}
	return Member{}, false
}

func (r *roster) member(name string) (Member, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.current(name)
}

func (r *roster) controllers() []Member {
	r.mu.Lock()
	defer r.mu.Unlock()
	var controllers []Member
	for _, all := range r.sightings {
		if member := all[len(all)-1].Member; member.Role == model.RoleController {
			controllers = append(controllers, member)
		}
	}
	slices.SortFunc(controllers, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return controllers
}

func (r *roster) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.sightings)
}

func (r *roster) aliveAt(address string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.addresses[address] > 0
}

func (r *roster) post(event Event) {
	if _, queued := r.unread[event.Name]; !queued {
		r.order = append(r.order, event.Name)
	}
	r.unread[event.Name] = event
	signal(r.wake)
}

func (r *roster) oldestUnread() (Event, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.order) == 0 {
		return Event{}, false
	}
	event := r.unread[r.order[0]]
	r.order = r.order[1:]
	delete(r.unread, event.Name)
	return event, true
}

// deliver feeds the events channel at the reader's pace.
func (r *roster) deliver(ctx context.Context) {
	defer close(r.events)
	for ctx.Err() == nil {
		if event, ok := r.oldestUnread(); ok {
			select {
			case r.events <- event:
			case <-ctx.Done():
			}
			continue
		}
		select {
		case <-r.wake:
		case <-ctx.Done():
		}
	}
}
