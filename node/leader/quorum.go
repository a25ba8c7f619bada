package leader

import (
	"slices"
	"time"
)

// Quorum confirms that this controller still leads, as ReadIndex does in etcd: a majority of the
// voters must accept a heartbeat that was sent after the request. Concurrent requests share heartbeats.
type Quorum struct {
	Self string // this controller's name

	lastRequest uint64
	waiting     []quorumRequest
	peers       map[string]peer
}

type quorumRequest struct {
	id        uint64
	voters    []string
	confirmed func()
}

type peer struct {
	probing   bool          // at most one probe is in flight, so that they do not pile up at a peer that hangs
	confirmed uint64        // the last request that the peer has confirmed
	retryAt   time.Duration // after a probe has failed
}

// Probe is a heartbeat that the driver must send after a delay, and then pass to Returned.
type Probe struct {
	Peer    string
	Delay   time.Duration
	request uint64 // the id of the latest request that this probe can confirm
}

// Request asks the voters for a confirmation. Once a majority has given it, the
// Quorum calls confirmed, which must not block or use the Quorum.
func (q *Quorum) Request(now time.Duration, voters []string, confirmed func()) (id uint64, send []Probe) {
	if q.lastRequest++; q.peers == nil {
		q.peers = map[string]peer{}
	}
	if request := (quorumRequest{q.lastRequest, voters, confirmed}); !q.check(now, request, &send) {
		q.waiting = append(q.waiting, request)
	}
	return q.lastRequest, send
}

// Cancel drops a request whose caller has given up.
func (q *Quorum) Cancel(id uint64) {
	q.waiting = slices.DeleteFunc(q.waiting, func(request quorumRequest) bool { return request.id == id })
}

// Returned takes the result of a probe.
func (q *Quorum) Returned(now time.Duration, probe Probe, accepted bool) (send []Probe) {
	if accepted {
		q.peers[probe.Peer] = peer{confirmed: probe.request}
	} else {
		q.peers[probe.Peer] = peer{confirmed: q.peers[probe.Peer].confirmed, retryAt: now + retryPause}
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(request quorumRequest) bool { return q.check(now, request, &send) })
	return send
}

// check probes the voters that have not confirmed a request, and completes the request if a majority have.
func (q *Quorum) check(now time.Duration, request quorumRequest, send *[]Probe) (completed bool) {
	votes := 0
	for _, name := range request.voters {
		if p := q.peers[name]; name == q.Self || p.confirmed >= request.id {
			votes++
		} else if !p.probing {
			p.probing = true
			q.peers[name] = p
			*send = append(*send, Probe{Peer: name, Delay: max(p.retryAt-now, 0), request: q.lastRequest})
		}
	}
	if completed = votes > len(request.voters)/2; completed {
		request.confirmed()
	}
	return completed
}
