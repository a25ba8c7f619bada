package node

import (
	"context"
	"sync"
	"time"
)

// progress is how far into the log the scheduler has looked and acted.
type progress struct {
	mu    sync.Mutex
	index uint64
	moved chan struct{}
}

func (p *progress) reach(index uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index = index; p.moved != nil {
		close(p.moved)
		p.moved = nil
	}
}

// await waits until an index has been reached, but not for long.
func (p *progress) await(ctx context.Context, index uint64, most time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	for moved := p.short(index); moved != nil && receive(ctx, moved); {
		moved = p.short(index)
	}
}

// short returns nil once an index has been reached, and until then a channel to wait on.
func (p *progress) short(index uint64) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.index >= index {
		return nil
	}
	if p.moved == nil {
		p.moved = make(chan struct{})
	}
	return p.moved
}
