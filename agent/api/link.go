package api

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"xce/fsm/model"
)

// DefaultPort is where an agent listens unless told otherwise.
const DefaultPort = 7460

// Patience is how long a peer may stay silent, in a handshake or after a ping,
// before it is taken for dead. A frozen process or a black hole costs a new
// connection this much, and an open one pingAfter more.
const Patience = 2 * time.Second

// pingAfter makes one ping in each call that an idle worker has held, and not two.
const pingAfter = MaxHold/2 + 100*time.Millisecond

// Link is an HTTP/2 connection to one node, made again whenever it is needed.
type Link struct {
	Addr      string
	transport *http.Transport
}

// NewLink returns a link that has not connected yet.
func NewLink(addr string, config *tls.Config) *Link {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	return &Link{Addr: addr, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: Patience}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: Patience,
		Protocols:           &protocols,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: Patience, WriteByteTimeout: 2 * Patience},
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
}

// Send makes one try. If sent is false, the node has certainly not seen the message.
func (l *Link) Send(ctx context.Context, message Message) (answer Answer, sent bool, err error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	response, err := l.transport.RoundTrip(message.request(ctx, "https", l.Addr))
	if err != nil {
		return Answer{}, connected.Load(), err
	}
	answer, err = readAnswer(response)
	return answer, true, err
}

// Close drops the connection, once no call uses it.
func (l *Link) Close() { l.transport.CloseIdleConnections() }

// ParseAddress checks HOST:PORT, or HOST for the default port.
func ParseAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port = strings.Trim(text, "[]"), strconv.Itoa(DefaultPort)
	}
	number, err := strconv.ParseUint(port, 10, 16)
	odd := strings.ContainsAny(host, "/ ,") || strings.Contains(host, ":") && net.ParseIP(host) == nil
	// The last port is out because gossip takes the next one.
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

// Cause words a network error without the addresses that its reader has already.
func Cause(err error) string {
	if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		return "no answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	return err.Error()
}
