package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"

	"xce/fsm/model"
)

// Want says whom a connection must reach. An empty field matches any node.
type Want struct {
	Role model.Role
	Name string
	ID   string
}

// Mismatch is the error for a server that is not who was wanted. Nothing has
// been sent to it.
type Mismatch string

func (m Mismatch) Error() string { return string(m) }

// ServerTLS accepts nodes by their certificates, and anyone who shows none:
// joiners and clients show a token instead.
func (i *Identity) ServerTLS(protocols ...string) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{i.cert},
		ClientAuth:             tls.VerifyClientCertIfGiven,
		ClientCAs:              poolOf(i.ca),
		NextProtos:             protocols,
		SessionTicketsDisabled: true,
	}
}

// ClientTLS shows this node's certificate to the wanted node of its cluster.
func (i *Identity) ClientTLS(want Want) *tls.Config {
	config := i.Pin.ClientTLS(want)
	config.Certificates = []tls.Certificate{i.cert}
	return config
}

// ClientTLS reaches the wanted node of the pinned cluster.
func (p Pin) ClientTLS(want Want) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13,
		// Nodes are known by name and role, not by address, so the usual check
		// gives way to this one.
		InsecureSkipVerify: true,
		VerifyConnection:   func(state tls.ConnectionState) error { return p.verify(state.PeerCertificates, want) },
	}
}

func (p Pin) verify(chain []*x509.Certificate, want Want) error {
	if len(chain) != 2 || sha256.Sum256(chain[1].Raw) != p {
		return Mismatch("it belongs to another cluster")
	}
	if _, err := chain[0].Verify(x509.VerifyOptions{Roots: poolOf(chain[1])}); err != nil {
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
	return peerOf(state.PeerCertificates[0]), true
}

func poolOf(ca *x509.Certificate) *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca)
	return pool
}
