package web

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
)

// certificate is the site's own, or else the node's.
func (s *Site) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if s.ownCert != nil {
		return s.ownCert.current(), nil
	}
	behind := s.behind.Load()
	if behind.err != nil {
		return nil, behind.err
	}
	return behind.server.Identity.Certificate(), nil
}

// certificateFiles follows a certificate that some other program renews.
type certificateFiles struct {
	cert, key string
	log       hclog.Logger

	mu       sync.Mutex
	loaded   *tls.Certificate
	modified [2]time.Time // of the files, when they were last read
}

func openCertificate(cert, key string, log hclog.Logger) (*certificateFiles, error) {
	files := &certificateFiles{cert: cert, key: key, log: log}
	return files, files.load()
}

func (f *certificateFiles) load() error {
	var modified [2]time.Time
	for i, path := range []string{f.cert, f.key} {
		if info, err := os.Stat(path); err == nil {
			modified[i] = info.ModTime()
		}
	}
	if f.loaded != nil && modified == f.modified {
		return nil
	}
	f.modified = modified
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w; check --http-cert and --http-key", f.cert, f.key, err)
	}
	f.loaded = &pair
	return nil
}

// current keeps the last good pair while the files are half replaced.
func (f *certificateFiles) current() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.load(); err != nil {
		f.log.Warn("keeping the dashboard's last certificate", "error", err)
	}
	return f.loaded
}
