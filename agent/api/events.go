package api

import (
	"time"
)

// Values for EventsRequest.From, other than a log index or a cursor.
const (
	FromOldest = "oldest" // the first event that is still kept
	FromNow    = "now"    // the first that has yet to happen
)

// EventsRequest asks for the events that pass all of its filters.
type EventsRequest struct {
	// From is a log index, a cursor, "now" or "oldest", which is the default.
	From   string      `json:"from,omitempty"`
	IDs    []string    `json:"ids,omitempty"`    // only of these jobs or elements
	User   string      `json:"user,omitempty"`   // only of this user's jobs
	Kinds  []EventKind `json:"kinds,omitempty"`  // empty for any
	Follow bool        `json:"follow,omitempty"` // wait up to MaxHold for an event
}

// EventsReply is a page of events. It may be empty though more follow.
type EventsReply struct {
	Events []Event `json:"events"`
	From   string  `json:"from"`   // where the page begins
	Cursor string  `json:"cursor"` // where the next one does
	More   bool    `json:"more"`   // the page stops short of Latest
	Latest uint64  `json:"latest"` // every change that was acknowledged before the call is at or below this log index
}

// Event is one thing that happened. It has only the fields that its kind calls for.
type Event struct {
	Index  uint64    `json:"index"`  // of its log entry, which may have made other events too
	Cursor string    `json:"cursor"` // the stream goes on from here, after this event
	Time   time.Time `json:"time"`
	Kind   EventKind `json:"kind"`

	// ID names a job ("17"), an element ("17_3") or several ("17_[4-900]").
	ID       string   `json:"id,omitempty"`
	Elements int32    `json:"elements,omitempty"` // how many elements of an array the id stands for
	Name     string   `json:"name,omitempty"`
	User     string   `json:"user,omitempty"`
	Queue    string   `json:"queue,omitempty"`
	Project  string   `json:"project,omitempty"`
	Attempt  int32    `json:"attempt,omitempty"`
	Hosts    []string `json:"hosts,omitempty"`
	Worker   string   `json:"worker,omitempty"`

	// State is DONE or EXIT for a job that has ended. For a worker it is its state, or REMOVED.
	State    string `json:"state,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
	ExitCode *int32 `json:"exit_code,omitempty"`
	Detail   string `json:"detail,omitempty"` // for people; its words may change
}

// EventKind says what happened. Later versions may add kinds.
type EventKind string

// The kinds of event.
const (
	EventSubmitted  EventKind = "submitted"
	EventHeld       EventKind = "held"
	EventReleased   EventKind = "released"
	EventModified   EventKind = "modified"
	EventStarted    EventKind = "started"
	EventSuspended  EventKind = "suspended"
	EventResumed    EventKind = "resumed"
	EventRequeued   EventKind = "requeued"
	EventEnded      EventKind = "ended"
	EventArrayEnded EventKind = "array-ended"
	EventWorker     EventKind = "worker"
	EventPolicy     EventKind = "policy"
	EventRestored   EventKind = "restored"
)

// EventKinds lists the kinds of event.
func EventKinds() []EventKind {
	return []EventKind{
		EventSubmitted, EventHeld, EventReleased, EventModified, EventStarted, EventSuspended, EventResumed,
		EventRequeued, EventEnded, EventArrayEnded, EventWorker, EventPolicy, EventRestored,
	}
}

// AuditRequest narrows the audit trail.
type AuditRequest struct {
	Since *time.Time `json:"since,omitempty"`
	User  string     `json:"user,omitempty"` // only what this user did
}

// AuditEntry is one action of an admin, or a change to the cluster's tokens or nodes.
type AuditEntry struct {
	Number uint64    `json:"number"`
	Time   time.Time `json:"time"`
	User   string    `json:"user"`  // empty for a node that joined or left
	Node   string    `json:"node"`  // the node that received the request
	Token  string    `json:"token"` // the id of the token that came with the request
	Action string    `json:"action"`
	Detail string    `json:"detail"`
}
