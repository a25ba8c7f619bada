package gossip

import (
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
)

// meter counts what members send, without the headers of IP, UDP and TCP.
type meter struct{ packets, packetBytes, streamBytes atomic.Int64 }

type meteredTransport struct {
	memberlist.NodeAwareTransport
	*meter
}

func (t meteredTransport) WriteToAddress(data []byte, to memberlist.Address) (time.Time, error) {
	t.packets.Add(1)
	t.packetBytes.Add(int64(len(data)))
	return t.NodeAwareTransport.WriteToAddress(data, to)
}

func (t meteredTransport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	conn, err := t.NodeAwareTransport.DialAddressTimeout(to, timeout)
	if err != nil {
		return nil, err
	}
	return meteredConn{conn, t.meter}, nil
}

// meteredConn counts bytes in both directions, since only the dialling end is metered.
type meteredConn struct {
	net.Conn
	*meter
}

func (c meteredConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.streamBytes.Add(int64(n))
	return n, err
}

func (c meteredConn) Write(data []byte) (int, error) {
	c.streamBytes.Add(int64(len(data)))
	return c.Conn.Write(data)
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail for this process
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCluster runs real members on loopback, which start ten a second with
// three controllers for seeds. One round takes under a minute. It has converged
// when the controllers know everyone and everyone knows them: workers have no use
// for each other's names, and the last gaps wait for a full exchange. It needs an idle
// machine: members that are starved take each other for dead.
func BenchmarkCluster(b *testing.B) {
	for _, size := range []int{20, 100} {
		b.Run(fmt.Sprint(size), func(b *testing.B) { benchmarkCluster(b, size) })
	}
}

func benchmarkCluster(b *testing.B, size int) {
	const idle = 10 * time.Second
	count := float64(size)
	for b.Loop() {
		var sent meter
		var members []*Gossip
		var seeds []string
		var everyone atomic.Pointer[[]string] // a controller's seeds, as its state gives them
		everyone.Store(new([]string))
		untilAll := func(unit string, began time.Time, holds func(*Gossip) bool) {
			for slices.ContainsFunc(members, func(g *Gossip) bool { return !holds(g) }) {
				if time.Sleep(20 * time.Millisecond); time.Since(began) > 2*time.Minute {
					b.Fatalf("gave up on %s", unit)
				}
			}
			b.ReportMetric(time.Since(began).Seconds(), unit)
		}

		for i := range size {
			time.Sleep(100 * time.Millisecond)
			name := fmt.Sprintf("worker-%04d", i)
			if i < 3 {
				name = fmt.Sprint("controller-", i)
			}
			member := config(name, 1, seeds...)
			if i < 3 {
				member.Seeds = func() []string { return *everyone.Load() }
			}
			member.wrap = func(t memberlist.NodeAwareTransport) memberlist.NodeAwareTransport { return meteredTransport{t, &sent} }
			if members = append(members, start(b, member)); i < 3 {
				seeds = append(seeds, members[i].Addr())
			}
		}
		var addresses []string
		for _, member := range members {
			addresses = append(addresses, member.Addr())
		}
		everyone.Store(&addresses)
		untilAll("s-to-converge", time.Now(), func(g *Gossip) bool {
			return len(g.Controllers()) == 3 && (!g.controller || g.members.size() == size)
		})
		b.ReportMetric(float64(sent.packetBytes.Load()+sent.streamBytes.Load())/count, "B-to-converge/member")

		// Broadcasts are retransmitted for a while after everyone has received them.
		time.Sleep(idle)
		packets, bytes, processor := sent.packets.Load(), sent.packetBytes.Load(), processorTime()
		time.Sleep(idle)
		perMember := count * idle.Seconds()
		b.ReportMetric(float64(sent.packets.Load()-packets)/perMember, "idle-packets/s/member")
		b.ReportMetric(float64(sent.packetBytes.Load()-bytes)/perMember, "idle-B/s/member")
		b.ReportMetric(100*(processorTime()-processor).Seconds()/perMember, "idle-%core/member")

		known := 0
		for _, member := range members {
			known += member.members.size()
		}
		b.ReportMetric(100*float64(known)/count/count, "%-of-pairs-known")

		bytes = sent.streamBytes.Load()
		if _, err := members[3].list.Join(seeds[:1]); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(sent.streamBytes.Load()-bytes)/2/count, "B/listed-member")

		dead := members[size-1]
		members = members[:size-1]
		crash(dead)
		untilAll("s-to-notice-death", time.Now(), func(g *Gossip) bool {
			_, alive := g.Member(dead.members.self)
			return !alive || !g.controller
		})
		for _, member := range members {
			crash(member)
		}
	}
	b.ReportMetric(0, "ns/op")
}
