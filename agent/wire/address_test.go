package wire

import (
	"net"
	"strings"
	"testing"
	"unicode"
)

// An address that is accepted can be dialled, and is in canonical form.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"c1", " 10.0.0.1:7460", "[::1]:80", "::1", ":80", "a:65535", "http://a", "a]b:1", "a\n:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		addr, err := ParseAddress(text)
		if err != nil {
			return
		}
		_, _, splitErr := net.SplitHostPort(addr)
		if again, err := ParseAddress(addr); err != nil || splitErr != nil || again != addr || strings.ContainsFunc(addr, unicode.IsControl) {
			t.Fatalf("%q is %q, and then %q (%v, %v)", text, addr, again, err, splitErr)
		}
	})
}
