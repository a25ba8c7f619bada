package pki

import (
	"cmp"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"xce/fsm/model"
)

const (
	// DefaultLife is how long a node's certificate lasts.
	DefaultLife = 30 * 24 * time.Hour
	// RenewalGrace is how long after its expiry a worker's latest certificate can still be renewed.
	RenewalGrace = 365 * 24 * time.Hour
)

func (a *Authority) life() time.Duration { return cmp.Or(a.Life, DefaultLife) }

// RenewIn returns the time until a certificate is due for renewal, by this host's clock. It is due after a third of its
// life, or at once if it would outlast a new certificate.
func (a *Authority) RenewIn(expires time.Time) time.Duration {
	left := time.Until(expires)
	if left > a.life() {
		return 0
	}
	return max(0, left-a.life()/3*2)
}

// Certify makes a certificate for a key, with the name and role of peer. hosts are the names and addresses by which
// programs other than xce reach a controller.
func (a *Authority) Certify(applicant Applicant, peer Peer, hosts ...string) ([]byte, error) {
	template := newTemplate(peer.subject(), a.life())
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if peer.Role != model.RoleController {
		// If a certificate has no DNS name, curl falls back to its common name, which the worker chose.
		hosts = []string{"worker.invalid"}
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, applicant.key, a.key)
	if err != nil {
		return nil, fmt.Errorf("signing a certificate for %s: %w", peer.Name, err)
	}
	return der, nil
}

// Expires returns when the node's present certificate expires.
func (i *Identity) Expires() time.Time { return i.Certificate().Leaf.NotAfter }

// Covers reports whether the node's present certificate lists all of the hosts among its DNS names and IP addresses.
func (i *Identity) Covers(hosts []string) bool {
	leaf := i.Certificate().Leaf
	return !slices.ContainsFunc(hosts, func(host string) bool {
		return !slices.Contains(leaf.DNSNames, host) && !slices.ContainsFunc(leaf.IPAddresses, net.ParseIP(host).Equal)
	})
}

// Renew replaces the node's key and certificate. The key must change too: certificates are sent to anyone who connects,
// so a stolen key could otherwise be used with every later one. Connections made after store has succeeded use the new
// pair.
func (i *Identity) Renew(certify func(request []byte) ([]byte, error), store func(Key, []byte) error) error {
	key := NewKey()
	request, err := key.Request()
	if err != nil {
		return err
	}
	der, err := certify(request)
	if err != nil {
		return err
	}
	cert, err := checkedKeyPair(key, der, i.ca)
	if err != nil {
		return err
	}
	if peerOf(cert.Leaf) != i.Peer {
		return errors.New("the new certificate is for another node")
	}
	if err := store(key, der); err != nil {
		return err
	}
	i.cert.Store(cert)
	return nil
}
