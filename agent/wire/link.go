package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"
)

// PeerTimeout is how long a peer may stay silent, in a handshake or after a ping, before it counts as dead. A frozen or
// unreachable peer delays a new connection by this much, and an open one by pingAfter more.
const PeerTimeout = 2 * time.Second

// pingAfter is the silence after which a link is pinged. It is just over half of MaxHold, so an idle long poll needs only one ping.
const pingAfter = MaxHold/2 + 100*time.Millisecond

// Link is an HTTP/2 connection to one node, which is redialled when needed.
type Link struct {
	Addr      string
	transport *http.Transport
}

// NewLink returns a link that has not connected yet.
func NewLink(addr string, config *tls.Config) *Link {
	var protocols http.Protocols
	protocols.SetHTTP2(true)
	return &Link{Addr: addr, transport: &http.Transport{
		DialContext:         (&net.Dialer{Timeout: PeerTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: PeerTimeout,
		Protocols:           &protocols,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: PeerTimeout, WriteByteTimeout: 2 * PeerTimeout},
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}}
}

// Send sends a message, without retrying. If sent is false, the node has certainly not seen it.
func (l *Link) Send(ctx context.Context, message Message) (answer Answer, sent bool, err error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	response, err := l.transport.RoundTrip(message.HTTP(ctx, "https", l.Addr))
	if err != nil {
		return Answer{}, connected.Load(), err
	}
	answer, err = ReadAnswer(response)
	return answer, true, err
}

// Close drops the connection, once no call uses it.
func (l *Link) Close() { l.transport.CloseIdleConnections() }

// Cause describes a network error without its addresses, which the caller's message already has.
func Cause(err error) string {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		return "no answer in time"
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return "it does not speak TLS, so it is not the port of an agent's --bind"
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection was closed"
	}
	return err.Error()
}
