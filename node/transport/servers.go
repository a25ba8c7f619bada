package transport

import (
	"slices"

	"github.com/hashicorp/raft"
)

// Servers returns the latest membership, committed or not.
func (t *Transport) Servers() []raft.Server { return t.raft.GetConfiguration().Configuration().Servers }

// Voters leaves out the servers that do not vote.
func Voters(servers []raft.Server) []raft.Server {
	return slices.DeleteFunc(slices.Clone(servers), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

// FindServer looks a server up by name.
func FindServer(servers []raft.Server, name string) (raft.Server, bool) {
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return string(s.ID) == name }); i >= 0 {
		return servers[i], true
	}
	return raft.Server{}, false
}
