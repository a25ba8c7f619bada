package gossip

import (
	"bytes"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/memberlist"
)

// delegate takes memberlist's calls. They come under its lock, so none may block.
type delegate struct {
	members  *memberTable
	meta     []byte      // this node's Member
	outdated chan string // addresses that answer as another incarnation than we know
}

func (d *delegate) NodeMeta(int) []byte { return d.meta }

func (d *delegate) NotifyJoin(node *memberlist.Node)   { d.note(node, true) }
func (d *delegate) NotifyUpdate(node *memberlist.Node) { d.note(node, true) }
func (d *delegate) NotifyLeave(node *memberlist.Node)  { d.note(node, false) }

// note passes over fields that it does not know, or a newer version's members would go unseen.
func (d *delegate) note(node *memberlist.Node, alive bool) {
	var member Member
	if cbor.Unmarshal(node.Meta, &member) == nil {
		d.members.update(entry{Member: member, at: node.Address()}, alive)
	}
}

func (d *delegate) AckPayload() []byte { return d.meta }

// NotifyPingComplete catches a member that restarted between two probes and has
// no seed to tell.
func (d *delegate) NotifyPingComplete(node *memberlist.Node, _ time.Duration, meta []byte) {
	if !bytes.Equal(meta, node.Meta) {
		select {
		case d.outdated <- node.Address():
		default:
		}
	}
}

// Nothing but membership is gossiped.

func (d *delegate) NotifyMsg([]byte)                {}
func (d *delegate) GetBroadcasts(int, int) [][]byte { return nil }
func (d *delegate) LocalState(bool) []byte          { return nil }
func (d *delegate) MergeRemoteState([]byte, bool)   {}
