// Package pki makes and checks the cluster's certificates and tokens.
//
// The first node makes a certificate authority. A token pins it, so that
// whoever holds one can recognise a controller before showing the token. A
// joiner trades its token for a certificate that carries its name and role.
package pki

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"strconv"
	"time"

	"xce/fsm/model"
)

const (
	// backdate lets a host whose clock is behind accept a new certificate.
	backdate = 30 * 24 * time.Hour
	lifetime = 20 * 365 * 24 * time.Hour
)

// Authority signs certificates and tokens. Only controllers have it.
type Authority struct {
	cert      *x509.Certificate
	key       *ecdsa.PrivateKey
	gossipKey []byte
}

// Grant is what the authority gives a node that it admits.
type Grant struct {
	CA          []byte `json:"ca"`
	Certificate []byte `json:"certificate"`
	GossipKey   []byte `json:"gossip_key"`
	CAKey       Key    `json:"ca_key,omitempty"` // for a controller only
}

// Found makes a new authority, and the credentials of its first controller.
func Found(name string) (Credentials, error) {
	caKey, err := NewKey().parse()
	if err != nil {
		return Credentials{}, err
	}
	template := newTemplate(pkix.Name{CommonName: "xce cluster " + rand.Text()})
	template.IsCA, template.MaxPathLenZero, template.KeyUsage = true, true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, caKey.Public(), caKey)
	if err != nil {
		return Credentials{}, err
	}
	authority := &Authority{key: caKey, gossipKey: make([]byte, 32)}
	rand.Read(authority.gossipKey)
	if authority.cert, err = x509.ParseCertificate(der); err != nil {
		return Credentials{}, err
	}

	key := NewKey()
	private, err := key.parse()
	if err != nil {
		return Credentials{}, err
	}
	grant, err := authority.Issue(Applicant{&private.PublicKey}, name, model.RoleController, 0)
	return Credentials{Grant: grant, Key: key}, err
}

// Issue certifies an applicant as a node that was enrolled by the given log index.
func (a *Authority) Issue(applicant Applicant, name string, role model.Role, since uint64) (Grant, error) {
	template := newTemplate(pkix.Name{
		CommonName:         name,
		SerialNumber:       applicant.ID(),
		Organization:       []string{string(role)},
		OrganizationalUnit: []string{strconv.FormatUint(since, 10)},
	})
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, applicant.key, a.key)
	if err != nil {
		return Grant{}, fmt.Errorf("signing a certificate for %s: %w", name, err)
	}
	grant := Grant{CA: a.cert.Raw, Certificate: der, GossipKey: a.gossipKey}
	if role == model.RoleController {
		grant.CAKey, err = x509.MarshalECPrivateKey(a.key)
	}
	return grant, err
}

func newTemplate(subject pkix.Name) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               subject,
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(lifetime),
		BasicConstraintsValid: true,
	}
}
