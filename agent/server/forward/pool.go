package forward

import (
	"crypto/tls"
	"sync"

	"xce/agent/pki"
	"xce/agent/wire"
)

// Pool holds the connections to other nodes. An idle connection closes by itself.
type Pool struct {
	Identity *pki.Identity
	mu       sync.Mutex
	open     map[destination]*wire.Link
	cert     *tls.Certificate // this node's certificate when the open connections were made
}

type destination struct {
	addr string
	want pki.Want
}

// To returns the connection to an address. The peer's certificate must match want.
func (p *Pool) To(addr string, want pki.Want) *wire.Link {
	p.mu.Lock()
	defer p.mu.Unlock()
	if present := p.Identity.Certificate(); present != p.cert {
		for _, link := range p.open {
			link.Close() // calls that are under way finish
		}
		p.open, p.cert = map[destination]*wire.Link{}, present
	}
	key := destination{addr, want}
	if p.open[key] == nil {
		p.open[key] = wire.NewLink(addr, p.Identity.ClientTLS(want))
	}
	return p.open[key]
}

// Close drops the connections. Calls that are under way finish.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, link := range p.open {
		link.Close()
	}
}
