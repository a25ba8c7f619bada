package datadir

import (
	"errors"
	"strconv"

	"xce/agent/internode"
	"xce/agent/pki"
)

// Record is all that a node remembers of itself. It is replaced whole, so a
// crash leaves the node in one cluster or the other.
type Record struct {
	Format      int    `json:"format"`
	Name        string `json:"name"`
	Incarnation uint64 `json:"incarnation"`
	Phase       Phase  `json:"phase"`

	Bind      string `json:"bind,omitempty"`      // as last given
	Advertise string `json:"advertise,omitempty"` // the same
	Interface string `json:"interface,omitempty"` // the address that reached the controllers, if Bind is empty

	Credentials *pki.Credentials    `json:"credentials,omitempty"`
	Founder     bool                `json:"founder,omitempty"`     // it made the cluster
	Left        bool                `json:"left,omitempty"`        // it did so by leaving another
	JoinedWith  string              `json:"joined_with,omitempty"` // the id of that token
	Controllers []internode.Contact `json:"controllers,omitempty"`
	// NextKey is stored before it is offered to a cluster, so that a join which
	// was cut short can be repeated as the same node.
	NextKey pki.Key `json:"next_key,omitempty"`
	// OldLog is set from when a recovery has made the new log until that is in
	// place. It is the name that the old one gets.
	OldLog string `json:"old_log,omitempty"`
}

// Phase is how far a node is in joining a cluster.
type Phase string

// The phases. Blank is that of a node that has never joined.
const (
	Blank    Phase = ""
	Entering Phase = "entering" // the credentials are new, but the log and the tasks are not yet
	Joined   Phase = "joined"
	Removed  Phase = "removed"
)

func (r *Record) check() error {
	switch isMember := r.Phase == Entering || r.Phase == Joined; {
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
