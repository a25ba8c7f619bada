package gossip

import (
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"time"
)

const (
	reconnectEvery = 2 * time.Second // on average
	joinsAtOnce    = 8               // a join copies the whole member list
	joinSpacing    = 100 * time.Millisecond
	// pausePerMember lengthens the pause as the cluster grows. So when a controller returns, the members rejoin it at
	// about the same total rate, however many they are.
	pausePerMember = 50 * time.Millisecond
)

// reconnect keeps joining the seeds that are not live members. memberlist forgets dead members, so otherwise the halves
// of a healed partition would never meet again.
func (g *Gossip) reconnect(ctx context.Context, outdated <-chan string) {
	for {
		g.joinSeeds(ctx)
		pause := reconnectEvery
		if !g.controller {
			pause += time.Duration(g.members.size()) * pausePerMember
		}
		select {
		case <-time.After(pause/2 + rand.N(pause)):
		case <-g.joinNow:
		case address := <-outdated:
			go g.join(ctx, address)
		case <-ctx.Done():
			return
		}
	}
}

func (g *Gossip) joinSeeds(ctx context.Context) {
	if g.seeds == nil {
		return
	}
	missing := slices.DeleteFunc(slices.Clone(g.seeds()), g.members.aliveAt)
	rand.Shuffle(len(missing), func(i, j int) { missing[i], missing[j] = missing[j], missing[i] })
	for i, seed := range missing[:min(len(missing), joinsAtOnce)] {
		// Each join has its own goroutine, so that an unresponsive seed delays no other. The
		// first seed to answer usually lists the rest, whose joins are then skipped.
		time.AfterFunc(time.Duration(i)*joinSpacing, func() { g.joinSeed(ctx, seed) })
	}
}

// joinSeed resolves a seed's name, since members are known by IP address.
func (g *Gossip) joinSeed(ctx context.Context, seed string) {
	address, err := net.ResolveTCPAddr("tcp", seed)
	if err != nil {
		g.log.Debug("cannot resolve a seed", "seed", seed, "error", err)
	} else if !g.members.aliveAt(address.String()) {
		g.join(ctx, address.String())
	}
}

func (g *Gossip) join(ctx context.Context, address string) {
	if _, busy := g.joining.LoadOrStore(address, nil); busy {
		return
	}
	defer g.joining.Delete(address)
	// In the first exchange each side learns what the other believes of it, and
	// refutes what is out of date. The second delivers the refutations without waiting for gossip.
	for range 2 {
		if ctx.Err() != nil {
			return
		}
		if _, err := g.list.Join([]string{address}); err != nil {
			return // memberlist has logged why
		}
	}
}
