package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"xce/fsm/model"
)

// Want describes the node that a connection must reach. An empty field matches any node.
type Want struct {
	Role model.Role
	Name string
	ID   string
}

// Mismatch is the error for a server that does not match Want. Nothing has been sent to it.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// ServerTLS accepts nodes by their certificates, and also callers with no certificate, who must then send a token. It
// ignores the expiry of a worker's certificate, so that the worker can ask for a renewal; the leader checks that
// expiry.
func (i *Identity) ServerTLS(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return i.Certificate(), nil },
		ClientAuth:             tls.RequestClientCert,
		NextProtos:             protocols,
		SessionTicketsDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 {
				return nil
			}
			leaf, at := state.PeerCertificates[0], time.Now()
			if peerOf(leaf).Role == model.RoleWorker {
				at = leaf.NotAfter
			}
			return verifyAt(at, leaf, i.ca)
		},
	}
}

// ClientTLS returns a configuration that presents this node's certificate, and accepts only the wanted node of its
// cluster.
func (i *Identity) ClientTLS(want Want) *tls.Config {
	config := i.Pin.ClientTLS(want)
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return i.Certificate(), nil }
	return config
}

// ClientTLS returns a configuration that accepts only the wanted node of the pinned cluster.
func (p Pin) ClientTLS(want Want) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// Nodes are known by name and role, not by address, so the usual check
		// is replaced by this one.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return p.verify(state.PeerCertificates, want) },
	}
}

func (p Pin) verify(chain []*x509.Certificate, want Want) error {
	if len(chain) != 2 || sha256.Sum256(chain[1].Raw) != p {
		return Mismatch("it belongs to another cluster")
	}
	if err := verifyAt(time.Now(), chain[0], chain[1]); err != nil {
		return err
	}
	switch peer := peerOf(chain[0]); {
	case want.Role != "" && peer.Role != want.Role:
		return Mismatch(fmt.Sprintf("it is the %s %s, not a %s", peer.Role, peer.Name, want.Role))
	case want.Name != "" && peer.Name != want.Name:
		return Mismatch(fmt.Sprintf("it is %s, not %s", peer.Name, want.Name))
	case want.ID != "" && peer.ID != want.ID:
		return Mismatch("it is another node that is also named " + peer.Name)
	}
	return nil
}

// PeerOf returns the node at the other end of a connection that was made with
// one of this package's configurations, if it showed a certificate.
func PeerOf(state tls.ConnectionState) (Peer, bool) {
	if len(state.PeerCertificates) == 0 {
		return Peer{}, false
	}
	peer := peerOf(state.PeerCertificates[0])
	peer.Expires = model.TimeOf(state.PeerCertificates[0].NotAfter)
	return peer, true
}

func verifyAt(now time.Time, leaf, ca *x509.Certificate) error {
	roots := x509.NewCertPool()
	roots.AddCert(ca)
	_, err := leaf.Verify(x509.VerifyOptions{Roots: roots, CurrentTime: now})
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return fmt.Errorf("its certificate is good from %s to %s, and this host's clock says %s; check both clocks",
			leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	}
	return err
}
