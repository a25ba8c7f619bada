package pki

import (
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"xce/fsm/model"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func found(t *testing.T) *Identity {
	t.Helper()
	credentials, err := NewCluster("c1")
	check(t, err)
	identity, err := credentials.Identity()
	check(t, err)
	return identity
}

func issue(t *testing.T, by *Identity, name string, role model.Role) (Credentials, *Identity) {
	t.Helper()
	key := NewKey()
	request, err := key.Request()
	check(t, err)
	applicant, err := ParseRequest(request)
	check(t, err)
	grant, err := by.Authority.Issue(applicant, name, role, 42)
	check(t, err)
	credentials := Credentials{Grant: grant, Key: key}
	identity, err := credentials.Identity()
	check(t, err)
	if want := (Peer{Name: name, ID: applicant.ID(), Role: role, Since: 42}); identity.Peer != want {
		t.Fatalf("the certificate says %+v, want %+v", identity.Peer, want)
	}
	return credentials, identity
}

// handshake returns each side's error, and the peer that the server saw.
func handshake(t *testing.T, client, server *tls.Config) (seen Peer, clientErr, serverErr error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer near.Close()
	far, err := listener.Accept()
	check(t, err)
	defer far.Close()

	done := make(chan error)
	go func() { done <- tls.Client(near, client).Handshake() }()
	conn := tls.Server(far, server)
	serverErr = conn.Handshake()
	seen, _ = PeerOf(conn.ConnectionState())
	return seen, <-done, serverErr
}

func TestOnlyControllersGetTheAuthority(t *testing.T) {
	c1 := found(t)
	if credentials, w1 := issue(t, c1, "w1", model.RoleWorker); credentials.CAKey != nil || w1.Authority != nil {
		t.Error("a worker has the authority's key")
	}
	_, c2 := issue(t, c1, "c2", model.RoleController)
	_, err := c2.Authority.Verify(c1.Authority.Sign(Token{Role: model.RoleWorker, Expires: time.Now()}))
	check(t, err)
}

func TestClientChecksWhomItReached(t *testing.T) {
	c1 := found(t)
	_, w1 := issue(t, c1, "w1", model.RoleWorker)
	stranger := found(t)
	for name, test := range map[string]struct {
		server *Identity
		want   Want
		ok     bool
	}{
		"the wanted node": {c1, Want{model.RoleController, "c1", c1.ID}, true},
		"a worker":        {w1, Want{Role: model.RoleController}, false},
		"another name":    {c1, Want{Name: "c2"}, false},
		"a namesake":      {c1, Want{Name: "c1", ID: w1.ID}, false},
		"another cluster": {stranger, Want{}, false},
	} {
		seen, err, _ := handshake(t, w1.ClientTLS(test.want), test.server.ServerTLS())
		if _, mismatch := errors.AsType[Mismatch](err); test.ok && (err != nil || seen.ID != w1.ID) || !test.ok && !mismatch {
			t.Errorf("%s: got %v, and the server saw %+v", name, err, seen)
		}
	}

	// The CA's certificate is public, so presenting it must prove nothing.
	stranger.Certificate().Certificate[1] = c1.ca.Raw
	if _, err, _ := handshake(t, c1.Pin.ClientTLS(Want{}), stranger.ServerTLS()); err == nil {
		t.Error("a certificate that the authority did not sign was accepted")
	}
}

func TestServerRefusesAnotherClustersCertificate(t *testing.T) {
	c1, stranger := found(t), found(t)
	client := c1.Pin.ClientTLS(Want{})
	client.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return stranger.Certificate(), nil }
	if _, _, err := handshake(t, client, c1.ServerTLS()); err == nil {
		t.Error("it was accepted")
	}
}

func TestCertificatesSuitAClockThatIsADayOff(t *testing.T) {
	c1 := found(t)
	_, w1 := issue(t, c1, "w1", model.RoleWorker)
	for _, off := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		check(t, verifyAt(time.Now().Add(off), w1.Certificate().Leaf, c1.ca))
	}
	if err := verifyAt(time.Now().Add(DefaultLife+time.Hour), w1.Certificate().Leaf, c1.ca); err == nil || !strings.Contains(err.Error(), "clocks") {
		t.Errorf("past its expiry: %v", err)
	}
}

func TestMixedCredentialsAreRefused(t *testing.T) {
	good, _ := issue(t, found(t), "c2", model.RoleController)
	other, _ := issue(t, found(t), "c2", model.RoleController)
	for name, spoil := range map[string]func(*Credentials){
		"key":         func(c *Credentials) { c.Key = other.Key },
		"authority":   func(c *Credentials) { c.CA = other.CA },
		"its key":     func(c *Credentials) { c.CAKey = other.CAKey },
		"certificate": func(c *Credentials) { c.Certificate = c.Certificate[1:] },
	} {
		bad := good
		spoil(&bad)
		if _, err := bad.Identity(); err == nil {
			t.Errorf("a wrong %s was accepted", name)
		}
	}
}

func TestRequestMustBeSignedByItsKey(t *testing.T) {
	request, err := NewKey().Request()
	check(t, err)
	request[len(request)-1] ^= 1
	if _, err := ParseRequest(request); model.KindOf(err) != model.Invalid {
		t.Errorf("got %v", err)
	}
}

func TestToken(t *testing.T) {
	c1 := found(t)
	expires := time.Date(2040, 1, 2, 3, 4, 5, 6e6, time.UTC)
	text := c1.Authority.Sign(Token{Role: model.RoleClient, User: `LAB\ann o'neil`, Expires: expires})
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		t.Errorf("%s needs quoting", text)
	}
	token, err := c1.Authority.Verify("\ufeff " + text + "\r\n")
	check(t, err)
	if token.Role != model.RoleClient || token.User != `LAB\ann o'neil` || token.Pin != c1.Pin || !token.Expires.Equal(expires) {
		t.Errorf("read back as %+v", token)
	}
	check(t, token.CheckExpiry(expires.Add(-time.Millisecond)))
	if err := token.CheckExpiry(expires); model.KindOf(err) != model.Unauthenticated {
		t.Errorf("at its expiry: %v", err)
	}
}

func TestAlteredTokensAreRefused(t *testing.T) {
	c1 := found(t)
	expires := time.Now().Add(time.Hour)
	text := c1.Authority.Sign(Token{Role: model.RoleWorker, Expires: expires})
	wrong := []string{
		strings.Replace(text, "worker", "controller", 1),
		text + "a",
		found(t).Authority.Sign(Token{Role: model.RoleWorker, Expires: expires}),
	}
	for i := range len(text) {
		wrong = append(wrong, text[:i])
		for _, letter := range "ab7" {
			if rune(text[i]) != letter {
				wrong = append(wrong, text[:i]+string(letter)+text[i+1:])
			}
		}
	}
	for _, text := range wrong {
		if _, err := c1.Authority.Verify(text); model.KindOf(err) != model.Unauthenticated {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// Only a token's one canonical text may parse as that token.
func FuzzToken(f *testing.F) {
	credentials, err := NewCluster("c1")
	if err != nil {
		f.Fatal(err)
	}
	identity, err := credentials.Identity()
	if err != nil {
		f.Fatal(err)
	}
	f.Add("xce1-client-" + strings.Repeat("a", 112))
	f.Add("\ufeffxce1-worker-" + strings.Repeat("7", 120) + "\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		if token.Text() != strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")) {
			t.Fatalf("%q became %q", text, token.Text())
		}
		if _, err := identity.Authority.Verify(text); err == nil {
			t.Fatalf("%q passes for genuine", text)
		}
		if signed, err := identity.Authority.Verify(identity.Authority.Sign(token)); err != nil || signed.User != token.User || signed.Role != token.Role {
			t.Fatalf("once signed, %+v became %+v, %v", token, signed, err)
		}
	})
}
