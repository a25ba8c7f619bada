// Package web is a node's HTTP port: the dashboard, health and metrics.
//
// The pages are static files that call the same /v1 routes as any client. This
// package keeps a browser's cookie; the server decides what its user may do.
package web

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/server"
	"xce/agent/wire"
	"xce/fsm/model"
)

// Site is the HTTP port. It outlives the servers behind it, which are replaced when the node joins or leaves a cluster.
type Site struct {
	config     Config
	log        hclog.Logger
	listener   net.Listener
	http       *http.Server
	customCert *certificateFiles // nil without --http-cert
	started    time.Time
	backend    atomic.Pointer[backend]
}

// backend is a server, or the reason why there is none.
type backend struct {
	server *server.Server
	err    error
}

// Open starts serving. Until Use, it says that the agent is starting.
func Open(config Config, log hclog.Logger) (s *Site, err error) {
	s = &Site{config: config, log: log, started: time.Now()}
	s.Refuse(model.Errorf(model.Unavailable, "the agent is starting"))
	if config.Cert != "" {
		if s.customCert, err = openCertificate(config.Cert, config.Key, log); err != nil {
			return nil, err
		}
	}
	if s.listener, err = net.Listen("tcp", config.Addr); err != nil {
		return nil, fmt.Errorf("cannot listen at %s: %s; choose another --http", config.Addr, wire.Cause(err))
	}
	s.serve()
	return s, nil
}

func (s *Site) serve() {
	s.http = &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      5 * time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		// Log at debug level: a browser that distrusts the certificate fails a handshake at every visit.
		ErrorLog: s.log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	if s.encrypted() {
		s.http.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS13, GetCertificate: s.certificate}
		go func() { _ = s.http.ServeTLS(s.listener, "", "") }() // it ends with Close
	} else {
		go func() { _ = s.http.Serve(s.listener) }()
	}
	s.log.Info("serving the dashboard; sign in with `xce ui`", "address", s.listener.Addr().String(), "tls", s.encrypted())
}

func (s *Site) listenAddr() *net.TCPAddr { return s.listener.Addr().(*net.TCPAddr) }

func (s *Site) encrypted() bool { return s.customCert != nil || !s.listenAddr().IP.IsLoopback() }

// Use passes calls to a server.
func (s *Site) Use(node *server.Server) {
	node.OfferDashboard(func(secret string) (string, []string) { return s.link(node, secret) })
	s.backend.Store(&backend{server: node})
}

// Refuse answers calls with an error.
func (s *Site) Refuse(err error) { s.backend.Store(&backend{err: err}) }

// Close frees the port, and closes its connections.
func (s *Site) Close() {
	_ = s.listener.Close() // the server closes the listener only if Serve has begun
	_ = s.http.Close()
}
