package agent

import (
	"net"
	"slices"
	"strings"
	"time"

	"xce/agent/datadir"
	"xce/agent/pki"
)

// renew replaces the node's key and certificate. The old pair stays in use until the new one is stored, so a crash at
// any point leaves a pair that works.
func (m *member) renew(certify func(request []byte) ([]byte, error)) error {
	err := m.identity.Renew(certify, func(key pki.Key, certificate []byte) error {
		return m.editCredentials(func(c *pki.Credentials) { c.Key, c.Certificate = key, certificate })
	})
	if err == nil {
		m.log.Info("renewed this node's certificate", "expires", m.identity.Expires().Format(time.RFC3339))
	}
	return err
}

// renewOwnCertificate has a controller sign its own new certificate, if one is due. That needs no leader, so a cluster
// can start however long it has been off.
func (m *member) renewOwnCertificate() error {
	authority, hosts := m.identity.Authority, m.certificateHosts()
	if authority.RenewIn(m.identity.Expires()) > 0 && m.identity.Covers(hosts) {
		return nil
	}
	return m.renew(func(request []byte) ([]byte, error) {
		applicant, err := pki.ParseRequest(request)
		if err != nil {
			return nil, err
		}
		return authority.Certify(applicant, m.identity.Peer, hosts...)
	})
}

// certificateHosts returns the names and addresses by which a browser or curl may reach this node.
func (m *member) certificateHosts() []string {
	self := m.dir.Read()
	given := []string{self.Bind, self.Advertise, m.addrs.advertise.Addr().WithZone("").String(), m.http.Addr}
	if m.http.URL != nil {
		given = append(given, m.http.URL.Hostname())
	}
	hosts := []string{m.identity.Name, "localhost", "127.0.0.1", "::1"}
	for _, addr := range given {
		host, _, err := net.SplitHostPort(addr)
		if err != nil {
			host = addr
		}
		if ip := net.ParseIP(host); ip != nil && !ip.IsUnspecified() || ip == nil && isDNSName(host) {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// isDNSName reports whether a certificate can hold host as a DNS name.
func isDNSName(host string) bool {
	return host != "" && !strings.ContainsFunc(host, func(r rune) bool { return r == ':' || r > '~' })
}

// useGossipKey replaces the gossip key, with no period in which both keys work. Members that still have the old key
// seem dead for a moment, which confirmGossipEvent filters out.
func (m *member) useGossipKey(key pki.GossipKey) error {
	if m.gossipKey.Load().Equal(key) {
		return nil
	}
	if err := m.gossip.UseKey(key.Secret); err != nil {
		return err
	}
	m.gossipKey.Store(&key)
	m.log.Info("changed the gossip key", "generation", key.Generation)
	if err := m.editCredentials(func(c *pki.Credentials) { c.GossipKey = key }); err != nil {
		m.log.Warn("cannot store the gossip key; it will be fetched again after a restart", "error", err)
	}
	return nil
}

func (m *member) editCredentials(edit func(*pki.Credentials)) error {
	return m.dir.TryUpdate(credentialsWriteTimeout, func(r *datadir.Record) {
		credentials := *r.Credentials
		edit(&credentials)
		r.Credentials = &credentials
	})
}
