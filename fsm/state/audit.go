package state

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"xce/fsm/model"
)

// Limits on the audit trail. Entries of users who are not admins fill at most half of it.
// Beyond that, the user with the most entries loses their oldest.
const (
	maxAuditEntries = 20_000
	maxAuditDetail  = 2048 // bytes
)

// AuditEntry is one action in the audit trail.
type AuditEntry struct {
	Number uint64 // from 1, in order of time
	Time   model.Time
	User   string // empty for a node that acted for itself
	Admin  bool
	Via    string // the node that the request came to
	Token  string // the id of the token that came with it
	Action string
	Detail string
}

// Note puts an action in the audit trail that changes nothing else, such as a backup.
type Note struct{ Action, Detail string }

func (*Note) apply(*State, *model.Caller) Result { return Result{} }

// Audit yields the entries that are kept, from a number on.
func (s *State) Audit(from uint64) iter.Seq[*AuditEntry] {
	return func(yield func(*AuditEntry) bool) {
		for _, entry := range s.auditLog.From(from) {
			if !yield(entry) {
				return
			}
		}
	}
}

// applyAndAudit applies a caller's command, and adds it to the audit trail.
func (s *State) applyAndAudit(command Command, by *model.Caller) Result {
	action, detail := s.describeForAudit(command, by)
	result := s.applyCommand(command, by)
	if _, control := command.(*Control); action == "" || result.Refusal != nil || control && result.Count == 0 {
		return result
	}
	if len(result.Skipped) > 0 {
		detail += fmt.Sprintf(" (refused for %d of the jobs named)", len(result.Skipped))
	}
	if len(detail) > maxAuditDetail {
		detail = strings.ToValidUTF8(detail[:maxAuditDetail], "") + "..."
	}
	s.LastAudit++
	s.putAudit(&AuditEntry{
		Number: s.LastAudit, Time: s.Now, User: by.Name, Admin: by.Admin, Via: by.Via, Token: by.Token, Action: action, Detail: detail,
	})
	switch {
	case s.nonAdminAudit.Len() > maxAuditEntries/2:
		oldest, _ := s.nonAdminAudit.First()
		if s.Format() >= model.Format2 {
			oldest = uint64(s.nonAdminAuditByUser.nextToEvict().at)
		}
		s.dropAudit(oldest)
	case s.auditLog.Len() > maxAuditEntries:
		oldest, _ := s.auditLog.First()
		s.dropAudit(oldest)
	}
	return result
}

func (s *State) putAudit(entry *AuditEntry) { s.keepAudit(true, entry) }

func (s *State) dropAudit(number uint64) { s.keepAudit(false, s.auditLog.Get(number)) }

func (s *State) keepAudit(present bool, entry *AuditEntry) {
	s.auditLog.Keep(present, entry.Number, entry)
	if !entry.Admin {
		s.nonAdminAudit.Keep(present, entry.Number, none{})
		s.nonAdminAuditByUser.keep(present, entry.User, timer{at: model.Time(entry.Number)}, 1) // numbers go in order of time
	}
}

// describeForAudit describes a command that is about to be applied. A command stays out of the
// trail only if it is given no action here, so a new kind cannot be forgotten.
func (s *State) describeForAudit(command Command, by *model.Caller) (action, detail string) {
	switch c := command.(type) {
	case *Submit:
		return "", ""
	case *Control:
		if c.Action == model.ActionSignal {
			detail = fmt.Sprintf("signal %d", c.Signal)
		}
		return s.onOthersJobs(by, "job "+string(c.Action), detail+forced(c.Force), c.Targets...)
	case *Modify:
		return s.onOthersJobs(by, "job modify", c.fields(), c.Target)
	case *StartStep:
		return s.onOthersJobs(by, "job exec", "", c.Target)
	case *KillStep:
		return s.onOthersJobs(by, "step kill", fmt.Sprintf("step %d", c.Step), c.Target)
	case *SetPolicy:
		return "config apply", strings.Join(c.Changes, "; ")
	case *SetQueue:
		if c.Closed {
			return "queue close", c.Name
		}
		return "queue open", c.Name
	case *Drain:
		if c.Resume {
			return "worker resume", c.Worker
		}
		return "worker drain", explained(c.Worker, c.Reason)
	case *IssueToken:
		return "token create", fmt.Sprintf("%s, until %s", nameToken(c.ID, c.Role, c.User), s.Now.Add(c.Life).Wall().Format(time.RFC3339))
	case *RevokeTokens:
		if token := s.Token(c.ID); token != nil {
			return "token revoke", nameToken(token.ID, token.Role, token.User)
		}
		return "token revoke", "all of " + c.User
	case *Enroll:
		if s.Node(c.Node.Name) != nil {
			return "", "" // it asks again, or is refused
		}
		return "node admit", fmt.Sprintf("%s, a %s at %s", c.Node.Name, c.Node.Role, c.Node.Addr)
	case *Remove:
		return "node remove", explained(c.Name, forced(c.Force))
	case *Adopt:
		return "cluster restore", ""
	case *Note:
		return c.Action, c.Detail
	}
	return reflect.TypeOf(command).Elem().Name(), ""
}

// onOthersJobs gives no action for what concerns only the caller's own jobs.
func (s *State) onOthersJobs(by *model.Caller, action, how string, targets ...model.Target) (string, string) {
	if !by.Admin {
		return "", "" // the jobs of others will be refused
	}
	var named []string
	for _, target := range targets {
		if job := s.Job(target.Job); job != nil && job.Request.UID != by.UID {
			named = append(named, fmt.Sprintf("%s of %s", target, job.Request.User))
		}
	}
	if len(named) == 0 {
		return "", ""
	}
	return action, explained(strings.Join(named, ", "), how)
}

// fields names what a Modify sets.
func (c *Modify) fields() string {
	var names []string
	if c.Limit != nil {
		names = append(names, "time")
	}
	for field, value := range reflect.ValueOf(c.Change).Fields() {
		if !value.IsZero() {
			names = append(names, strings.ToLower(field.Name))
		}
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func nameToken(id string, role model.Role, user string) string {
	return id + " for " + cmp.Or(user, string(role)+"s")
}

func forced(force bool) string {
	if force {
		return "forced"
	}
	return ""
}

func explained(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}
