package wire

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"xce/fsm/model"
)

// DefaultPort is where an agent listens unless told otherwise.
const DefaultPort = 7460

// SystemSocket is the default socket of root's agent.
const SystemSocket = "/run/xce/xce.sock"

// MaxSocketPath is the longest path that the kernel lets a socket have.
const MaxSocketPath = 107

// UserDir is where an agent that is not root keeps its data and its socket by
// default. It is empty if there is no home directory.
func UserDir() string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".local/state/xce")
}

// DefaultSocket is where the calling user's own agent listens by default.
func DefaultSocket() string {
	if dir := UserDir(); os.Geteuid() != 0 && dir != "" {
		return filepath.Join(dir, "xce.sock")
	}
	return SystemSocket
}

// ParseAddress checks HOST:PORT, or HOST for the default port.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), strconv.Itoa(DefaultPort)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	odd := strings.ContainsAny(host, "/,[]") || strings.ContainsFunc(host, isBlank) || strings.Contains(host, ":") && net.ParseIP(host) == nil
	// Port 65535 is refused, because gossip uses the next port.
	if text == "" || err != nil || odd || number == 0 || number == 65535 {
		return "", model.Errorf(model.Invalid,
			"%.80q is not an address; write HOST:PORT, such as 10.0.0.1:%d, with a port from 1 to 65534", text, DefaultPort)
	}
	return net.JoinHostPort(host, port), nil
}

// ParseAddresses checks a comma-separated list of addresses.
func ParseAddresses(list string) ([]string, error) {
	var addrs []string
	for text := range strings.SplitSeq(strings.Trim(list, ", "), ",") {
		addr, err := ParseAddress(text)
		if err != nil {
			return nil, err
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
