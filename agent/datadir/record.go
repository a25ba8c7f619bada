package datadir

import (
	"errors"
	"strconv"

	"xce/agent/internode"
	"xce/agent/pki"
)

// Record is everything that a node stores about itself. It is replaced atomically, so a crash during a join leaves the
// node in one cluster or the other.
type Record struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Incarnation uint64 `json:"incarnation"`
	Phase       Phase  `json:"phase"`

	Bind      string `json:"bind,omitempty"`      // the last --bind
	Advertise string `json:"advertise,omitempty"` // the last --advertise
	Interface string `json:"interface,omitempty"` // the local address that reached the controllers, if Bind is empty

	Credentials *pki.Credentials    `json:"credentials,omitempty"`
	Founder     bool                `json:"founder,omitempty"`     // this node created the cluster
	Left        bool                `json:"left,omitempty"`        // this node created the cluster by leaving another
	JoinedWith  string              `json:"joined_with,omitempty"` // the id of the token that it joined with
	Controllers []internode.Contact `json:"controllers,omitempty"`
	// NextKey is the key for a join in progress. It is stored before it is sent, so that an interrupted join can be
	// repeated as the same node.
	NextKey pki.Key `json:"next_key,omitempty"`
	// OldLog is the name to which a recovery moves the old Raft directory. It is set only from when the new log has been written in
	// RecoveredDir until FinishRecovery has moved both.
	OldLog string `json:"old_log,omitempty"`
}

// Phase is how far a node is in joining a cluster.
type Phase string

// The phases. A node that has never joined is Blank.
const (
	Blank   Phase = ""
	Joining Phase = "entering" // the new credentials are stored, but the old cluster's log and tasks may remain
	Joined  Phase = "joined"
	Removed Phase = "removed"
)

func (r *Record) check() error {
	switch isMember := r.Phase == Joining || r.Phase == Joined; {
	case r.Format != dataFormat || r.Name == "" || isMember != (r.Credentials != nil):
		return errors.New("a field is missing")
	case isMember:
		identity, err := r.Credentials.Identity()
		if err == nil && identity.Name != r.Name {
			err = errors.New("the certificate is for " + identity.Name)
		}
		return err
	case r.Phase != Blank && r.Phase != Removed:
		return errors.New("unknown phase " + strconv.Quote(string(r.Phase)))
	}
	return nil
}

// OtherControllers lists the addresses of the remembered controllers, without this node.
func (r Record) OtherControllers() (addrs []string) {
	for _, contact := range r.Controllers {
		if contact.Name != r.Name {
			addrs = append(addrs, contact.Addr)
		}
	}
	return addrs
}
