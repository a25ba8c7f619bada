package web

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Config says where to serve. If Addr is empty, nothing is served.
type Config struct {
	Addr      string   // from ParseAddr
	URL       *url.URL // where users reach the site, if that differs from Addr
	Cert, Key string   // PEM files to use in place of the node's own certificate
}

// ParseAddr checks HOST:PORT. An empty host stands for every interface.
func ParseAddr(text string) (string, error) {
	host, port, err := net.SplitHostPort(strings.TrimSpace(text))
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", fmt.Errorf("%.80q is not an address; write HOST:PORT, such as 127.0.0.1:7480", text)
	}
	return net.JoinHostPort(host, port), nil
}

// ParseURL checks the address by which users know the dashboard.
func ParseURL(text string) (*url.URL, error) {
	given, err := url.Parse(strings.TrimSuffix(strings.TrimSpace(text), "/"))
	if err != nil || given.Hostname() == "" || given.Scheme != "https" && given.Scheme != "http" ||
		*given != (url.URL{Scheme: given.Scheme, Host: given.Host}) {
		return nil, fmt.Errorf("%.80q is not a site's address; write it with no path, such as https://xce.example.org", text)
	}
	if given.Scheme == "http" && !isLoopback(given.Hostname()) {
		return nil, fmt.Errorf("%.80q would send sign-in links in the clear; use https", text)
	}
	return given, nil
}

// Check refuses options that would have no effect.
func (c Config) Check() error {
	switch {
	case c.Addr == "" && c != Config{}:
		return errors.New("--http-url, --http-cert and --http-key need --http HOST:PORT")
	case (c.Cert == "") != (c.Key == ""):
		return errors.New("--http-cert and --http-key go together; give both")
	}
	return nil
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
