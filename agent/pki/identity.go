package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"strconv"
	"sync/atomic"

	"xce/fsm/model"
)

// Credentials are a node's secrets and certificates, as it stores them.
type Credentials struct {
	Grant
	Key Key `json:"key"`
}

// Peer is what a node's certificate says of it.
type Peer struct {
	Name string
	ID   string
	Role model.Role
	// Since is a log index at which the node was already enrolled. If a controller has applied that index and its state lacks the node, the
	// node has been removed, however far that controller lags.
	Since uint64
	// Expires is the expiry of the certificate that was presented on a connection. It is 0 for any other Peer.
	Expires model.Time `cbor:"-"`
}

// Identity is a node's credentials, ready for use.
type Identity struct {
	Peer
	Pin       Pin
	Authority *Authority // nil on a worker

	ca   *x509.Certificate
	cert atomic.Pointer[tls.Certificate]
}

// Pin identifies a cluster: it is the SHA-256 of its CA's certificate.
type Pin [sha256.Size]byte

// Identity parses the credentials, and checks that they belong together.
func (c Credentials) Identity() (*Identity, error) {
	ca, err := x509.ParseCertificate(c.CA)
	if err != nil {
		return nil, errors.New("the authority's certificate cannot be read")
	}
	cert, err := checkedKeyPair(c.Key, c.Certificate, ca)
	if err != nil {
		return nil, err
	}
	identity := &Identity{Peer: peerOf(cert.Leaf), Pin: sha256.Sum256(c.CA), ca: ca}
	identity.cert.Store(cert)
	if identity.Role == model.RoleController {
		caKey, err := c.CAKey.parse()
		if err != nil || !caKey.PublicKey.Equal(ca.PublicKey) {
			return nil, errors.New("the authority's key does not fit its certificate")
		}
		identity.Authority = &Authority{cert: ca, key: caKey}
	}
	return identity, nil
}

// checkedKeyPair checks that a key, its certificate and the CA belong together.
func checkedKeyPair(private Key, der []byte, ca *x509.Certificate) (*tls.Certificate, error) {
	leaf, leafErr := x509.ParseCertificate(der)
	key, keyErr := private.parse()
	if leafErr != nil || keyErr != nil {
		return nil, errors.New("a key or certificate cannot be read")
	}
	if leaf.CheckSignatureFrom(ca) != nil || !key.PublicKey.Equal(leaf.PublicKey) {
		return nil, errors.New("the key and the certificates do not belong together")
	}
	return &tls.Certificate{Certificate: [][]byte{der, ca.Raw}, PrivateKey: key, Leaf: leaf}, nil
}

func (p Peer) subject() pkix.Name {
	return pkix.Name{
		CommonName:         p.Name,
		SerialNumber:       p.ID,
		Organization:       []string{string(p.Role)},
		OrganizationalUnit: []string{strconv.FormatUint(p.Since, 10)},
	}
}

func peerOf(cert *x509.Certificate) Peer {
	subject := cert.Subject
	peer := Peer{Name: subject.CommonName, ID: subject.SerialNumber}
	if len(subject.Organization) == 1 && len(subject.OrganizationalUnit) == 1 {
		peer.Role = model.Role(subject.Organization[0])
		peer.Since, _ = strconv.ParseUint(subject.OrganizationalUnit[0], 10, 64) // cannot fail: Peer.subject formatted it
	}
	return peer
}

// Certificate returns the node's present certificate.
func (i *Identity) Certificate() *tls.Certificate { return i.cert.Load() }

// CA returns the authority's certificate, in DER. It is no secret.
func (i *Identity) CA() []byte { return i.ca.Raw }
