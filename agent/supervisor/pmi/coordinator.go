package pmi

import (
	"bytes"
	"maps"
	"slices"
)

// Coordinator counts a step's hosts as they arrive at each barrier. A host repeats its arrival until it has the result,
// so a call may be lost or late, and a new Coordinator can replace one that was lost.
type Coordinator struct {
	round    uint32
	puts     map[int32][]byte // by host
	ranks    int32            // how many have arrived
	bytes    int              // the size of puts
	lastPuts []byte           // all hosts' puts in the previous round
	hasLast  bool             // lastPuts is set
}

// Arrival is all the ranks of one host reaching a barrier.
type Arrival struct {
	Round       uint32
	Host        int32
	Ranks, Size int32 // the number of ranks on that host, and on all hosts
	Puts        []byte
}

// Arrive records a host's arrival. It reports false if there is no room for its puts.
func (c *Coordinator) Arrive(a Arrival) bool {
	if a.Round > c.round {
		*c = Coordinator{round: a.Round}
	}
	if _, counted := c.puts[a.Host]; counted || a.Round < c.round {
		return true
	}
	if c.bytes+len(a.Puts) > MaxKeyBytes {
		return false
	}
	if c.puts == nil {
		c.puts = map[int32][]byte{}
	}
	c.puts[a.Host], c.ranks, c.bytes = a.Puts, c.ranks+a.Ranks, c.bytes+len(a.Puts)
	if c.ranks >= a.Size {
		all := make([][]byte, 0, len(c.puts))
		for _, host := range slices.Sorted(maps.Keys(c.puts)) {
			all = append(all, c.puts[host])
		}
		*c = Coordinator{round: c.round + 1, lastPuts: bytes.Join(all, nil), hasLast: true}
	}
	return true
}

// Result returns the puts of all hosts, if round is the latest barrier that they have all reached.
func (c *Coordinator) Result(round uint32) (puts []byte, passed bool) {
	if c.hasLast && round+1 == c.round {
		return c.lastPuts, true
	}
	return nil, false
}
