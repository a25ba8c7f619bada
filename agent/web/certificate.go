package web

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/server/sharedcall"
)

// certificate returns the certificate of --http-cert if there is one, and otherwise the node's.
func (s *Site) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if s.customCert != nil {
		return s.customCert.current(), nil
	}
	current := s.backend.Load()
	if current.err != nil {
		return nil, current.err
	}
	return current.server.Identity.Certificate(), nil
}

// certificateFiles reloads a certificate whenever its files change, as when another program renews it.
type certificateFiles struct {
	cert, key string
	log       hclog.Logger

	loading  sharedcall.Group[struct{}]
	loaded   atomic.Pointer[tls.Certificate]
	modified [2]time.Time // of the files, when they were last read
	failing  atomic.Bool
}

// loadTimeout is how long a handshake waits for the files, which may be on a hung file server.
const loadTimeout = time.Second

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
	if f.loaded.Load() != nil && modified == f.modified {
		return nil
	}
	f.modified = modified
	pair, err := tls.LoadX509KeyPair(f.cert, f.key)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w; check --http-cert and --http-key", f.cert, f.key, err)
	}
	f.loaded.Store(&pair)
	return nil
}

// current returns the latest good certificate. It keeps the previous one while the files are half replaced, or cannot
// be read.
func (f *certificateFiles) current() *tls.Certificate {
	_, err := f.loading.Do("", loadTimeout, func() (struct{}, error) { return struct{}{}, f.load() })
	if failed := f.failing.Swap(err != nil); err != nil && !failed {
		f.log.Warn("keeping the dashboard's last certificate", "file", f.cert, "error", err)
	}
	return f.loaded.Load()
}
