package web

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"xce/agent/pki"
)

func TestLastCertificateIsServedWhileItsFileHangs(t *testing.T) {
	pair := must(must(pki.NewCluster("c1")).Identity()).Certificate()
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...)
	path := filepath.Join(t.TempDir(), "pair.pem")
	must(0, os.WriteFile(path, both, 0o600))
	must(0, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	var log bytes.Buffer
	files := must(openCertificate(path, path, hclog.New(&hclog.LoggerOptions{Output: &log})))

	must(0, os.Remove(path))
	must(0, syscall.Mkfifo(path, 0o600))
	defer func() { must(os.OpenFile(path, os.O_RDWR, 0)).Close() }()
	for range 100 {
		if !files.current().Leaf.Equal(pair.Leaf) {
			t.Fatal("another certificate is served")
		}
	}
	if bytes.Count(log.Bytes(), []byte("no answer for")) != 1 {
		t.Errorf("the log is %q", &log)
	}
}
