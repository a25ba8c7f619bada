package server

import (
	"context"
	"slices"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/wire"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
)

// Every member of Raft is a controller in the state: a controller is enrolled
// before it is added, and is taken out of Raft before it is removed. If a leader
// dies between two such steps, a repeat or the next announcement mends it.

func (s *Server) lockRoster(ctx context.Context) error {
	select {
	case s.roster <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Server) unlockRoster() { <-s.roster }

func (s *Server) admit(ctx context.Context, c *call, request internode.AdmitRequest) (internode.Admission, error) {
	applicant, err := pki.ParseRequest(request.Request)
	if err != nil {
		return internode.Admission{}, err
	}
	member := model.Node{Name: request.Name, ID: applicant.ID(), Role: c.token.Role, Addr: request.Addr, Format: request.Format}
	if err := checkNode(member); err != nil {
		return internode.Admission{}, err
	}
	if err := s.lockRoster(ctx); err != nil {
		return internode.Admission{}, err
	}
	defer s.unlockRoster()

	if old := c.Leadership.View().Node(member.Name); old != nil && old.ID == member.ID && old.Role != member.Role {
		return internode.Admission{}, model.Errorf(model.Conflict,
			"%s has been admitted as a %s; to change its role, first run `xce cluster remove %[1]s`", old.Name, old.Role)
	}
	if _, err := c.change(ctx, &state.Enroll{Node: member}); err != nil {
		return internode.Admission{}, err
	}
	view := c.Leadership.View()
	// A request id that was used before gets its old answer, and enrols nobody.
	if now := view.Node(member.Name); now == nil || now.ID != member.ID || now.Role != member.Role {
		return internode.Admission{}, model.Errorf(model.Conflict, "that request id has been used before; send a new one")
	}
	grant, err := s.Identity.Authority.Issue(applicant, member.Name, member.Role, view.Index)
	if err != nil {
		return internode.Admission{}, err
	}
	grant.GossipKey = s.Identity.Authority.GossipKey(view.Removals)
	return internode.Admission{Grant: grant, Controllers: contacts(c.Leadership.Voters())}, nil
}

func checkNode(member model.Node) error {
	if err := model.CheckName("node", member.Name); err != nil {
		return asInvalid(err)
	}
	if addr, err := wire.ParseAddress(member.Addr); err != nil || addr != member.Addr {
		return invalid("%s gives the address %.80q, which is not HOST:PORT", member.Name, member.Addr)
	}
	return checkText("the version", member.Version, maxWord)
}

func (s *Server) announce(ctx context.Context, c *call, news internode.Announcement) (internode.Standing, error) {
	member := model.Node{Name: c.Node, ID: c.peer.ID, Role: c.peer.Role, Addr: news.Addr, Format: news.Format, Version: news.Version}
	if member.Expires = c.peer.Expires; member.ID == s.Identity.ID {
		member.Expires = model.TimeOf(s.Identity.Expires())
	}
	if err := checkNode(member); err != nil {
		return internode.Standing{}, err
	}
	if err := s.checkMove(ctx, c.Leadership.View().Node(c.Node), news.Addr); err != nil {
		return internode.Standing{}, err
	}
	if err := s.lockRoster(ctx); err != nil {
		return internode.Standing{}, err
	}
	defer s.unlockRoster()

	view := c.Leadership.View()
	err := checkMember(view, c.peer) // again, or a removal just now would be undone
	if err == nil && *view.Node(c.Node) != member {
		_, err = c.propose(ctx, &state.Enroll{Node: member})
	}
	if err == nil && !news.Worker && view.Host(c.Node) != nil {
		_, err = c.propose(ctx, &state.Retire{Worker: c.Node})
	}
	settled := true
	if err == nil && member.Role == model.RoleController {
		settled, err = c.Leadership.AddController(ctx, member.Name, member.Addr, news.Applied)
	}
	if err != nil {
		return internode.Standing{}, err
	}
	authority := s.Identity.Authority
	s.keyHolders.Store(member.ID, view.Removals)
	return internode.Standing{
		Controllers: contacts(c.Leadership.Voters()), Settled: settled,
		GossipKey: authority.GossipKey(view.Removals), RenewIn: authority.RenewIn(member.Expires.Wall()),
	}, nil
}

// checkMove refuses a new address for a node that still answers at its old one.
// A cloned host would otherwise take the original's place, and start its tasks again.
func (s *Server) checkMove(ctx context.Context, known *model.Node, addr string) error {
	if known == nil || known.Addr == addr {
		return nil
	}
	if pulse, err := s.Probe(ctx, known, internode.Probe{}); err != nil || pulse.Addr != known.Addr {
		return nil
	}
	return model.Errorf(model.Conflict, "%s is running at %s, so this data directory is a copy; join with an empty --data-dir and another --name",
		known.Name, known.Addr)
}

func (s *Server) removeNode(ctx context.Context, c *call, request api.RemoveRequest) (api.None, error) {
	if err := checkText("the node's name", request.Name, maxWord); err != nil {
		return api.None{}, err
	}
	return api.None{}, s.remove(ctx, c, &state.Remove{Name: request.Name, Force: request.Force})
}

func (s *Server) removeCaller(ctx context.Context, c *call, request api.LeaveRequest) (api.None, error) {
	c.Name = "" // the audit trail must not take the node for a user
	return api.None{}, s.remove(ctx, c, &state.Remove{Name: c.Node, Force: request.Force})
}

func (s *Server) remove(ctx context.Context, c *call, command *state.Remove) error {
	if err := s.lockRoster(ctx); err != nil {
		return err
	}
	defer s.unlockRoster()

	view := c.Leadership.View()
	member := view.Node(command.Name)
	if member != nil && member.Role == model.RoleController {
		// A rehearsal, so that a removal which will be refused leaves Raft alone.
		results, _ := view.Fork().Apply(view.Index+1, view.Now, []state.Command{command})
		if err := results[0].Err(); err != nil {
			return err
		}
		if err := c.Leadership.RemoveController(ctx, member.Name); err != nil {
			return err
		}
	}
	if _, err := c.change(ctx, command); err != nil || member == nil {
		return err
	}
	s.keyHolders.Delete(member.ID)
	go s.summon(c.Leadership.Context(), c.Leadership, member) // so that it hears of it
	return nil
}

func contacts(voters []node.Voter) (list []internode.Contact) {
	for _, voter := range voters {
		list = append(list, internode.Contact{Name: voter.Name, Addr: voter.Addr})
	}
	return list
}

func (s *Server) clusterStatus(ctx context.Context, c *call, _ api.None) (api.Cluster, error) {
	view, err := c.read(ctx)
	if err != nil {
		return api.Cluster{}, err
	}
	status := api.Cluster{Leader: s.Identity.Name, Workers: map[model.WorkerState]int{}, Resources: map[string]api.Resource{}}
	for _, amount := range view.Policy.Resources {
		status.Resources[amount.Name] = api.Resource{Total: amount.N, Used: view.Pooled().Get(amount.Name)}
	}
	voters := c.Leadership.Voters()
	for member := range view.Nodes() {
		if host := view.Host(member.Name); host != nil {
			status.Workers[host.State()]++
		}
		if member.Role != model.RoleController {
			continue
		}
		controller := api.Controller{Name: member.Name, Address: member.Addr, Version: member.Version}
		if i := slices.IndexFunc(voters, func(voter node.Voter) bool { return voter.Name == member.Name }); i >= 0 {
			controller.Voter, controller.Alive, controller.Fault = voters[i].Voter, voters[i].Alive, voters[i].Fault
		}
		status.Controllers = append(status.Controllers, controller)
	}
	return status, nil
}
