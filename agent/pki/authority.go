// Package pki makes and checks the cluster's certificates and tokens.
//
// The first node makes a certificate authority (CA). Each token includes the CA's hash, so that its holder can
// recognise a controller before sending the token. A joining node exchanges its token for a certificate that carries
// its name and role, and renews that certificate well before it expires.
package pki

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"strconv"
	"time"

	"xce/fsm/model"
)

const (
	// backdate lets a host whose clock is behind accept a new certificate.
	backdate      = 30 * 24 * time.Hour
	authorityLife = 100 * 365 * 24 * time.Hour
)

// Authority signs certificates and tokens. Only controllers have it.
type Authority struct {
	Life time.Duration // of the certificates that it makes; 0 for DefaultLife

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Grant is what the authority gives a node that it admits.
type Grant struct {
	CA          []byte    `json:"ca"`
	Certificate []byte    `json:"certificate"`
	GossipKey   GossipKey `json:"gossip_key"`
	CAKey       Key       `json:"ca_key,omitempty"` // for a controller only
}

// GossipKey is one generation of the gossip key. No generation can be derived from another.
type GossipKey struct {
	Generation uint64 `json:"generation"`
	Secret     []byte `json:"secret"`
}

// Equal reports whether two keys are the same.
func (k GossipKey) Equal(other GossipKey) bool { return bytes.Equal(k.Secret, other.Secret) }

// NewCluster creates a new cluster's CA, and the credentials of its first controller.
func NewCluster(name string) (Credentials, error) {
	caKey := generateKey()
	template := newTemplate(pkix.Name{CommonName: "xce cluster " + rand.Text()}, authorityLife)
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, caKey.Public(), caKey)
	if err != nil {
		return Credentials{}, err
	}
	authority := &Authority{key: caKey}
	if authority.cert, err = x509.ParseCertificate(der); err != nil {
		return Credentials{}, err
	}

	key := generateKey()
	grant, err := authority.Issue(Applicant{&key.PublicKey}, name, model.RoleController, 0)
	return Credentials{Grant: grant, Key: marshalKey(key)}, err
}

// Issue certifies an applicant as a node that has been enrolled by the log index since; see Peer.Since. The grant holds generation 0 of the
// gossip key.
func (a *Authority) Issue(applicant Applicant, name string, role model.Role, since uint64) (Grant, error) {
	der, err := a.Certify(applicant, Peer{Name: name, ID: applicant.ID(), Role: role, Since: since})
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{CA: a.cert.Raw, Certificate: der, GossipKey: a.GossipKey(0)}
	if role == model.RoleController {
		grant.CAKey = marshalKey(a.key)
	}
	return grant, nil
}

// GossipKey returns the key of a generation, which is the same on every controller.
func (a *Authority) GossipKey(generation uint64) GossipKey {
	return GossipKey{generation, a.derive("gossip key " + strconv.FormatUint(generation, 10))}
}

// derive returns a secret for one purpose.
func (a *Authority) derive(purpose string) []byte {
	// Neither call can fail for a parsed key and a hash of this size.
	secret, _ := a.key.Bytes()
	key, _ := hkdf.Key(sha256.New, secret, nil, purpose, sha256.Size)
	return key
}

func newTemplate(subject pkix.Name, life time.Duration) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               subject,
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(life),
		BasicConstraintsValid: true,
	}
}
