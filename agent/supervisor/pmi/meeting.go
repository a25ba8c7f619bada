package pmi

import (
	"bytes"
	"maps"
	"slices"
)

// Meeting gathers the hosts of a step at each barrier in turn. A host repeats its arrival until it
// has the result, so a call may be lost or late, and a Meeting that has been dropped fills again.
type Meeting struct {
	round  uint32
	puts   map[int32][]byte // by host
	ranks  int32
	bytes  int
	last   []byte // the result of the round before
	passed bool   // there is one
}

// Arrival is all the ranks of one host reaching a barrier.
type Arrival struct {
	Round       uint32
	Host        int32
	Ranks, Size int32 // on that host, and on all
	Puts        []byte
}

// Arrive counts a host in. It reports false if there is no room for its puts.
func (m *Meeting) Arrive(a Arrival) bool {
	if a.Round > m.round {
		*m = Meeting{round: a.Round}
	}
	if _, counted := m.puts[a.Host]; counted || a.Round < m.round {
		return true
	}
	if m.bytes+len(a.Puts) > MaxKeys {
		return false
	}
	if m.puts == nil {
		m.puts = map[int32][]byte{}
	}
	m.puts[a.Host], m.ranks, m.bytes = a.Puts, m.ranks+a.Ranks, m.bytes+len(a.Puts)
	if m.ranks >= a.Size {
		all := make([][]byte, 0, len(m.puts))
		for _, host := range slices.Sorted(maps.Keys(m.puts)) {
			all = append(all, m.puts[host])
		}
		*m = Meeting{round: m.round + 1, last: bytes.Join(all, nil), passed: true}
	}
	return true
}

// Result returns the puts of all hosts, if a round is the last that they have all reached.
func (m *Meeting) Result(round uint32) (puts []byte, passed bool) {
	if m.passed && round+1 == m.round {
		return m.last, true
	}
	return nil, false
}
