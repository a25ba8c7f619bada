package pki

import (
	"cmp"
	"crypto/x509"
	"errors"
	"net"
	"slices"
	"time"

	"xce/fsm/model"
)

const (
	// DefaultLife is how long a node's certificate lasts.
	DefaultLife = 30 * 24 * time.Hour
	// Grace is how long after its expiry a worker's latest certificate can still
	// be traded for a new one.
	Grace = 365 * 24 * time.Hour
)

func (a *Authority) life() time.Duration { return cmp.Or(a.Life, DefaultLife) }

// RenewIn returns how soon a certificate is due, by this host's clock: after a
// third of its life, or at once if it would outlast a new one.
func (a *Authority) RenewIn(expires time.Time) time.Duration {
	left := time.Until(expires)
	if left > a.life() {
		return 0
	}
	return max(0, left-a.life()/3*2)
}

// Certify makes a certificate for a key, with the name and role of peer. Hosts are the
// names and addresses by which programs other than xce know a controller.
func (a *Authority) Certify(applicant Applicant, peer Peer, hosts ...string) ([]byte, error) {
	template := newTemplate(peer.subject(), a.life())
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if peer.Role != model.RoleController {
		// With no such name at all, curl would take the one that the worker chose.
		hosts = []string{"worker.invalid"}
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return a.signCertificate(template, applicant)
}

// Expires returns when the node's present certificate expires.
func (i *Identity) Expires() time.Time { return i.Certificate().Leaf.NotAfter }

// Covers reports whether the node's present certificate holds all of the hosts.
func (i *Identity) Covers(hosts []string) bool {
	leaf := i.Certificate().Leaf
	return !slices.ContainsFunc(hosts, func(host string) bool {
		return !slices.Contains(leaf.DNSNames, host) && !slices.ContainsFunc(leaf.IPAddresses, net.ParseIP(host).Equal)
	})
}

// Renew gives the node a new key, since the old one would fit any later
// certificate for it, and those are shown to whoever connects. Connections that
// are made once store has succeeded use the new pair.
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
	cert, err := pair(key, der, i.ca)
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
