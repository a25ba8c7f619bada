package pki

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"xce/fsm/model"
)

const (
	tokenPrefix = "xce1" // the 1 is the version of the token format
	macSize     = 20
)

// Token admits nodes in one role, or identifies a client's user. As text it is one word, xce1-ROLE-DATA, where DATA
// holds a header, the user and a MAC.
type Token struct {
	Role    model.Role
	Pin     Pin
	ID      TokenID
	Expires time.Time
	User    string // for a client

	mac []byte
}

// TokenID names a token. It is no secret.
type TokenID [8]byte

func (id TokenID) String() string { return hex.EncodeToString(id[:]) }

type tokenHeader struct {
	Pin     Pin
	ID      TokenID
	Expires int64 // Unix milliseconds
}

func tokenEncoding() *base32.Encoding {
	return base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
}

// Sign returns the text of a token for this cluster. The same token always gives the same text.
func (a *Authority) Sign(token Token) string {
	token.Pin = sha256.Sum256(a.cert.Raw)
	token.mac = a.sign(token)
	return token.Text()
}

// Text returns the token as users pass it around. It is a secret.
func (t Token) Text() string {
	return tokenPrefix + "-" + string(t.Role) + "-" + tokenEncoding().EncodeToString(append(t.claims(), t.mac...))
}

func (t Token) claims() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, tokenHeader{t.Pin, t.ID, t.Expires.UnixMilli()}) // cannot fail: the header has a fixed size
	return append(data, t.User...)
}

// ParseToken reads a token. Only an Authority can tell whether it is genuine.
func ParseToken(text string) (Token, error) {
	malformed := model.Errorf(model.Unauthenticated,
		"the token is malformed or cut short; copy the whole line that `xce token create` prints")
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	role, encoded, _ := strings.Cut(strings.TrimPrefix(text, tokenPrefix+"-"), "-")
	data, err := tokenEncoding().DecodeString(encoded)
	if err != nil {
		return Token{}, malformed
	}
	var header tokenHeader
	n, err := binary.Decode(data, binary.BigEndian, &header)
	if err != nil || len(data) < n+macSize {
		return Token{}, malformed
	}
	token := Token{
		Role:    model.Role(role),
		Pin:     header.Pin,
		ID:      header.ID,
		Expires: time.UnixMilli(header.Expires).UTC(),
		User:    string(data[n : len(data)-macSize]),
		mac:     data[len(data)-macSize:],
	}
	known := token.Role == model.RoleController || token.Role == model.RoleWorker || token.Role == model.RoleClient
	if !known || token.Text() != text { // base32 has spare bits, so accept only the canonical spelling
		return Token{}, malformed
	}
	return token, nil
}

// Verify reads a token that this authority made. It may have expired, or been revoked.
func (a *Authority) Verify(text string) (Token, error) {
	token, err := ParseToken(text)
	if err != nil {
		return Token{}, err
	}
	if !hmac.Equal(token.mac, a.sign(token)) {
		return Token{}, model.Errorf(model.Unauthenticated,
			"the token is not one that this cluster made; copy it again, or make another with `xce token create`")
	}
	return token, nil
}

// CheckExpiry refuses a token whose time has passed.
func (t Token) CheckExpiry(now time.Time) error {
	if now.Before(t.Expires) {
		return nil
	}
	return model.Errorf(model.Unauthenticated, "the token expired at %s; make another with `xce token create --role %s`",
		t.Expires.Format(time.RFC3339), t.Role)
}

func (a *Authority) sign(t Token) []byte {
	mac := hmac.New(sha256.New, a.derive(tokenPrefix+" token for a "+string(t.Role)))
	mac.Write(t.claims())
	return mac.Sum(nil)[:macSize]
}
