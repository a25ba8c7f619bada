package api

import (
	"context"
	"time"
)

// Client calls a cluster.
type Client struct {
	// Timeout bounds how long one call rides out an outage.
	Timeout time.Duration
}

// NewClient returns a client for an agent's socket, or for a comma-separated
// list of controllers, which needs a credential. An empty addr means the
// default socket.
func NewClient(addr, credential string) (*Client, error) { return &Client{}, nil }

// Call makes a request, and repeats it under one request id until the cluster
// answers, the client's Timeout passes, or ctx ends. Its error is a *model.Error.
func (e Endpoint[Request, Reply]) Call(ctx context.Context, c *Client, request Request) (Reply, error) {
	panic("the transport is being written")
}
