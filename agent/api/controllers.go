package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"

	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm/model"
)

// controllers reaches a cluster over TLS, with a token for a credential.
type controllers struct {
	links   []*wire.Link
	bearer  string
	current atomic.Int64 // the link to try first
	reached atomic.Bool  // some address has passed the TLS check against the token's CA
}

func newControllers(list, credential string) (*controllers, error) {
	addrs, err := wire.ParseAddresses(list)
	if err != nil {
		return nil, err
	}
	if credential == "" {
		return nil, model.Errorf(model.Unauthenticated,
			"calling %s needs a credential; set XCE_CREDENTIAL to a token from `xce token create --role client`", list)
	}
	token, err := pki.ParseToken(credential)
	if err != nil {
		return nil, err
	}
	c := &controllers{bearer: "Bearer " + token.Text()}
	for _, addr := range addrs {
		c.links = append(c.links, wire.NewLink(addr, token.Pin.ClientTLS(pki.Want{Role: model.RoleController})))
	}
	return c, nil
}

// send tries the controllers in turn, until one has been sent the message.
func (c *controllers) send(ctx context.Context, message wire.Message) (answer wire.Answer, sent bool, err error) {
	message.Header = message.Header.Clone()
	message.Header.Set("Authorization", c.bearer)
	var wrongCluster error
	for range c.links {
		at := c.current.Load()
		link := c.links[at]
		answer, sent, err = link.Send(ctx, message)
		if err != nil || answer.Status == http.StatusServiceUnavailable {
			c.current.CompareAndSwap(at, (at+1)%int64(len(c.links)))
		}
		if mismatch, ok := errors.AsType[pki.Mismatch](err); ok {
			wrongCluster = model.Errorf(model.Unauthenticated,
				"the token is not for %s: %v; check the token, and give the address of one of its controllers", link.Addr, mismatch)
		}
		if err != nil {
			err = fmt.Errorf("%s: %s", link.Addr, wire.Cause(err))
		}
		if sent {
			c.reached.Store(true)
		}
		if sent || ctx.Err() != nil {
			break
		}
	}
	if wrongCluster != nil && !c.reached.Load() {
		err = wrongCluster
	}
	return answer, sent, err
}

func (c *controllers) close() {
	for _, link := range c.links {
		link.Close()
	}
}
