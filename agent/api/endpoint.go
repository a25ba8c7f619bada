// Package api is the client of an xce cluster, with every route under /v1 and
// its request and reply. It is the one package of xce that programs may import:
// later versions add to it, and take nothing away.
//
// A program makes a [Client], and uses its methods or calls any [Endpoint]:
//
//	job, err := api.JobShow.Call(ctx, client, api.JobRequest{ID: "17"})
//
// A refusal is an [Error], and [KindOf] tells one from another. The client
// speaks CBOR, which carries any bytes unchanged; routes take JSON too.
package api

import (
	"time"

	"xce/agent/wire"
)

// Endpoint is a route with the types of its request and reply.
type Endpoint[Request, Reply any] struct {
	Path   string
	Effect Effect
}

// Effect says what a call does, and so what it means to get no answer.
type Effect uint8

// The effects.
const (
	Reads   Effect = iota // it can be repeated freely
	Waits                 // like Reads, but a long poll of up to MaxHold
	Changes               // it acts once for each request id
)

// None is an empty request or reply.
type None struct{}

// NameRequest names a worker, queue or limit.
type NameRequest struct {
	Name string `json:"name"`
}

// MaxHold is the longest that the server keeps a call open while it has nothing to report.
const MaxHold = wire.MaxHold

// Seconds is a duration on the wire.
type Seconds float64

// SecondsOf converts a duration, to the millisecond.
func SecondsOf(d time.Duration) Seconds { return Seconds(d.Milliseconds()) / 1000 }

// Duration converts s, to the millisecond.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s) * float64(time.Second)).Round(time.Millisecond)
}
