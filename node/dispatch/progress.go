package dispatch

import (
	"context"
	"sync"
	"time"

	"xce/node/wait"
)

// progress is the index of the last view for which the scheduler has finished its pass.
type progress struct {
	mu       sync.Mutex
	index    uint64
	advanced chan struct{}
}

func (p *progress) advance(index uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index = index; p.advanced != nil {
		close(p.advanced)
		p.advanced = nil
	}
}

// await waits until an index has been reached, or the timeout passes.
func (p *progress) await(ctx context.Context, index uint64, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for advanced := p.pending(index); advanced != nil && wait.Receive(ctx, advanced); {
		advanced = p.pending(index)
	}
}

// pending returns nil once an index has been reached, and until then a channel to wait on.
func (p *progress) pending(index uint64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index >= index {
		return nil
	}
	if p.advanced == nil {
		p.advanced = make(chan struct{})
	}
	return p.advanced
}
