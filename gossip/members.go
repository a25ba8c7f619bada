package gossip

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"xce/fsm/model"
	"xce/node/wait"
)

// entry is a member at one gossip address. A member whose address has changed has two entries, until the old one is
// declared dead.
type entry struct {
	Member
	gossipAddr string
}

// memberTable holds the live members, and the events that have not been read yet.
type memberTable struct {
	self   string
	events chan Event
	wake   chan struct{}

	mu        sync.Mutex
	entries   map[string][]entry // by name; each list is sorted by incarnation, so its last entry is current
	addresses map[string]int     // how many entries each gossip address has
	unread    map[string]Event   // by name, so at most one for each member
	order     []string           // the keys of unread, oldest first
}

func newMemberTable(self string) *memberTable {
	return &memberTable{
		self: self, events: make(chan Event), wake: make(chan struct{}, 1),
		entries: map[string][]entry{}, addresses: map[string]int{}, unread: map[string]Event{},
	}
}

func (t *memberTable) update(seen entry, alive bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	before, wasAlive := t.current(seen.Name)

	all := t.entries[seen.Name]
	if i := slices.IndexFunc(all, func(s entry) bool { return s.gossipAddr == seen.gossipAddr }); i >= 0 {
		all = slices.Delete(all, i, i+1)
		t.addresses[seen.gossipAddr]--
	}
	if alive {
		all = append(all, seen)
		slices.SortStableFunc(all, func(a, b entry) int { return cmp.Compare(a.Incarnation, b.Incarnation) })
		t.addresses[seen.gossipAddr]++
	}
	t.entries[seen.Name] = all
	if len(all) == 0 {
		delete(t.entries, seen.Name)
	}
	if t.addresses[seen.gossipAddr] == 0 {
		delete(t.addresses, seen.gossipAddr)
	}

	switch after, isAlive := t.current(seen.Name); {
	case seen.Name == t.self:
	case isAlive && after != before:
		t.enqueue(Event{Member: after})
	case wasAlive && !isAlive:
		t.enqueue(Event{Member: before, Left: true})
	}
}

func (t *memberTable) current(name string) (Member, bool) {
	if all := t.entries[name]; len(all) > 0 {
		return all[len(all)-1].Member, true
	}
	return Member{}, false
}

func (t *memberTable) member(name string) (Member, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.current(name)
}

func (t *memberTable) controllers() []Member {
	t.mu.Lock()
	defer t.mu.Unlock()
	var controllers []Member
	for _, all := range t.entries {
		if member := all[len(all)-1].Member; member.Role == model.RoleController {
			controllers = append(controllers, member)
		}
	}
	slices.SortFunc(controllers, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return controllers
}

func (t *memberTable) size() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.entries)
}

func (t *memberTable) aliveAt(address string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.addresses[address] > 0
}

func (t *memberTable) enqueue(event Event) {
	if _, queued := t.unread[event.Name]; !queued {
		t.order = append(t.order, event.Name)
	}
	t.unread[event.Name] = event
	wait.Notify(t.wake)
}

func (t *memberTable) oldestUnread() (Event, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.order) == 0 {
		return Event{}, false
	}
	event := t.unread[t.order[0]]
	t.order = t.order[1:]
	delete(t.unread, event.Name)
	return event, true
}

// deliver feeds the events channel at the reader's pace.
func (t *memberTable) deliver(ctx context.Context) {
	defer close(t.events)
	for ctx.Err() == nil {
		if event, ok := t.oldestUnread(); ok {
			select {
			case t.events <- event:
			case <-ctx.Done():
			}
		} else {
			wait.Receive(ctx, t.wake)
		}
	}
}
