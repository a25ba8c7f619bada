package server

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

const (
	visitsAtOnce = 256
	visitLimit   = 10 * time.Second
	roundLimit   = time.Minute // for visiting every node once
	// settleLimit is how long a node must stay silent, or disagree with its
	// assignments, for that to be a fault and not a change on its way.
	settleLimit = 10 * time.Second
	settlePause = time.Second / 2
)

func (s *Server) checkCluster(ctx context.Context, c *call, _ api.None) (api.Checkup, error) {
	view, err := c.read(ctx)
	if err != nil {
		return api.Checkup{}, err
	}
	compared := make(chan []api.Finding, 1)
	go func(start *state.State) { compared <- s.compareCopies(ctx, start, c.Leadership.Voters()) }(view)
	visits := s.visitAll(ctx, view, settleLimit)
	ofCopies := s.awaitCopies(ctx, compared)
	if ctx.Err() != nil {
		return api.Checkup{}, ctx.Err()
	}

	// What has changed meanwhile is judged as it is now.
	view, now := c.Leadership.View(), c.Leadership.Now()
	findings := slices.Concat(ofCopies, judgeVoters(c.Leadership.Voters(), s.Identity.Name), judgeClusterClock(now, time.Now()))
	for _, v := range visits {
		if member := view.Node(v.member.Name); member != nil {
			findings = append(findings, judgeRecord(member, view.Host(member.Name), wire.Version(), now)...)
			findings = append(findings, v.findings()...)
		}
	}
	slices.SortStableFunc(findings, func(a, b api.Finding) int { return cmp.Or(cmp.Compare(a.Check, b.Check), cmp.Compare(a.Node, b.Node)) })
	return api.Checkup{Nodes: len(visits), Findings: append([]api.Finding{}, findings...)}, nil
}

// awaitCopies gives up once this leader's own disk is at fault, since the comparison reads its log.
func (s *Server) awaitCopies(ctx context.Context, compared <-chan []api.Finding) []api.Finding {
	for tick := time.Tick(settlePause); ; {
		select {
		case findings := <-compared:
			return findings
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if fault := s.Node.Faults().Disk; fault != nil {
			return []api.Finding{finding(checkState, s.Identity.Name, "mend its disk, and check again", "the copies of the state could not be compared: %v", fault)}
		}
	}
}

// visitAll asks every node for its vitals, and again those that are in doubt,
// until they have settled or had the time to.
func (s *Server) visitAll(ctx context.Context, view *state.State, settle time.Duration) []*visit {
	var all, doubtful []*visit
	for member := range view.Nodes() {
		v := &visit{member: member}
		if all = append(all, v); !isAbsent(view, member) {
			doubtful = append(doubtful, v)
		}
	}
	var settled time.Time
	for last := false; len(doubtful) > 0 && !last && ctx.Err() == nil; {
		if !settled.IsZero() {
			time.Sleep(settlePause)
			last = time.Now().After(settled)
		}
		round, cancel := context.WithTimeout(ctx, roundLimit)
		inParallel(doubtful, func(v *visit) { s.visit(round, v) })
		cancel()
		if settled.IsZero() {
			settled = time.Now().Add(settle)
		}
		doubtful = slices.DeleteFunc(doubtful, func(v *visit) bool { return !v.inDoubt() })
	}
	return all
}

func isAbsent(view *state.State, member *model.Node) bool {
	host := view.Host(member.Name)
	return host != nil && host.Absent
}

func inParallel[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	turns := make(chan struct{}, visitsAtOnce)
	for _, item := range items {
		turns <- struct{}{}
		running.Go(func() {
			do(item)
			<-turns
		})
	}
	running.Wait()
}

func (s *Server) visit(ctx context.Context, v *visit) {
	ctx, cancel := context.WithTimeout(ctx, visitLimit)
	defer cancel()
	before, asked := s.Node.FSM().View(), time.Now()
	vitals, err := s.askVitals(ctx, v.member)
	after := s.Node.FSM().View()
	if v.silence = err; after.Node(v.member.Name) == nil || isAbsent(after, v.member) {
		*v = visit{member: v.member} // its record says so
	} else if err == nil {
		v.hear(vitals, asked, time.Now(), before, after)
	}
}

// askVitals leaves no connection open, or a check would leave thousands.
func (s *Server) askVitals(ctx context.Context, member *model.Node) (internode.Vitals, error) {
	request := internode.VitalsRequest{Controller: member.Role == model.RoleController && member.Format >= model.Format2}
	if member.ID == s.Identity.ID {
		return s.vitals(ctx, request)
	}
	message, err := wire.Encode(internode.HostVitals.Path, request)
	if err != nil {
		return internode.Vitals{}, err
	}
	link := wire.NewLink(member.Addr, s.Identity.ClientTLS(pki.Want{Name: member.Name, ID: member.ID}))
	defer link.Close()
	answer, _, err := link.Send(ctx, message)
	if err != nil {
		return internode.Vitals{}, err
	}
	return wire.Decode[internode.Vitals](answer)
}

// compareCopies has each controller recount and digest its state, at whatever
// index it has reached. The leader replays its own log to that same index.
func (s *Server) compareCopies(ctx context.Context, start *state.State, voters []node.Voter) (findings []api.Finding) {
	var mu sync.Mutex
	inParallel(voters, func(voter node.Voter) {
		member := start.Node(voter.Name)
		if member == nil || !voter.Voter || !voter.Alive || voter.Fault != "" && member.ID != s.Identity.ID {
			return
		}
		found := s.compareCopy(ctx, start, member)
		mu.Lock()
		defer mu.Unlock()
		findings = append(findings, found...)
	})
	return findings
}

func (s *Server) compareCopy(ctx context.Context, start *state.State, member *model.Node) []api.Finding {
	if member.ID == s.Identity.ID {
		return judgeCopy(member.Name, s.Identity.Name, internode.Copy{Miscount: firstFault(start.Check())}, true)
	}
	ask := func() (internode.Copy, error) {
		return callMember(ctx, s, member, internode.HostCopy, internode.CopyRequest{AtLeast: start.Index})
	}
	asked := time.Now()
	theirs, err := ask()
	if err != nil && time.Since(asked) < catchUpLimit { // a short stall may have cost the connection
		theirs, err = ask()
	}
	var ours []byte
	if err == nil {
		ours, err = s.digestAt(start, theirs.Index)
	}
	if err != nil {
		return []api.Finding{finding(checkState, member.Name, "check again; if it stays so, see that controller's log",
			"its copy of the state could not be compared: %v", err)}
	}
	// Builds that know different fields encode one state differently.
	return judgeCopy(member.Name, s.Identity.Name, theirs, bytes.Equal(ours, theirs.Digest) || member.Format != fsm.Format)
}

func (s *Server) digestAt(start *state.State, index uint64) ([]byte, error) {
	view := start.Fork()
	var unread error
	_, err := s.Node.Logged(start.Index, index, func(index uint64, data []byte) bool {
		var entry fsm.Entry
		if entry, unread = fsm.DecodeEntry(data); unread == nil {
			view.Apply(index, entry.Time, entry.Commands)
		}
		return unread == nil
	})
	if err := cmp.Or(err, unread); err != nil {
		return nil, err
	}
	return digestOf(view)
}
