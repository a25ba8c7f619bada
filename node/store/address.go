package store

import (
	"strings"

	"github.com/hashicorp/raft"
)

// JoinAddress returns the address by which Raft knows a controller: NAME@HOST:PORT. It includes the name because a
// connection's certificate is checked against that, and because a new controller may take over a dead one's HOST:PORT.
func JoinAddress(name, addr string) raft.ServerAddress { return raft.ServerAddress(name + "@" + addr) }

// SplitAddress undoes JoinAddress.
func SplitAddress(address raft.ServerAddress) (name, addr string) {
	name, addr, _ = strings.Cut(string(address), "@")
	return name, addr
}
