package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"

	"xce/fsm/model"
)

// Key is a private key, in DER.
type Key []byte

// NewKey makes a key.
func NewKey() Key { return marshalKey(generateKey()) }

func generateKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // cannot fail for this curve
	return key
}

func marshalKey(key *ecdsa.PrivateKey) Key {
	der, _ := x509.MarshalECPrivateKey(key) // cannot fail for a key that was generated or parsed
	return der
}

func (k Key) parse() (*ecdsa.PrivateKey, error) { return x509.ParseECPrivateKey(k) }

// Request returns a signing request, which proves that its maker has the key.
func (k Key) Request() ([]byte, error) {
	key, err := k.parse()
	if err != nil {
		return nil, err
	}
	return x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, key)
}

// Applicant is the public key of a signing request whose signature has been checked.
type Applicant struct{ key *ecdsa.PublicKey }

// ParseRequest checks a signing request. It uses only the request's key.
func ParseRequest(der []byte) (Applicant, error) {
	request, err := x509.ParseCertificateRequest(der)
	if err == nil {
		err = request.CheckSignature()
	}
	if err != nil {
		return Applicant{}, model.Errorf(model.Invalid, "bad signing request: %v", err)
	}
	key, ok := request.PublicKey.(*ecdsa.PublicKey)
	if !ok || key.Curve != elliptic.P256() {
		return Applicant{}, model.Errorf(model.Invalid, "bad signing request: the key must be ECDSA P-256")
	}
	return Applicant{key}, nil
}

// ID returns the applicant's node ID, which is a hash of the key that it joins with. So a node that asks twice gets the
// same ID, and no node can claim another's.
func (a Applicant) ID() string {
	point, _ := a.key.Bytes() // it was parsed, so it is on the curve
	sum := sha256.Sum256(point)
	return hex.EncodeToString(sum[:16])
}
