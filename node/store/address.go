package store

import (
	"strings"

	"github.com/hashicorp/raft"
)

// JoinAddress makes the address that Raft knows a controller by. It holds the
// name, because that is what a connection must prove, and because a new
// controller may take over the address of a dead one.
func JoinAddress(name, addr string) raft.ServerAddress { return raft.ServerAddress(name + "@" + addr) }

// SplitAddress undoes JoinAddress.
func SplitAddress(address raft.ServerAddress) (name, addr string) {
	name, addr, _ = strings.Cut(string(address), "@")
	return name, addr
}
