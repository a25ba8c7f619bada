package gossip

import (
	"bytes"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/hashicorp/memberlist"
)

// delegate implements memberlist's callbacks. They run under memberlist's lock, so none may block.
type delegate struct {
	members  *memberTable
	meta     []byte      // this node's Member
	outdated chan string // addresses whose ping reply differs from the metadata that we hold
}

func (d *delegate) NodeMeta(int) []byte { return d.meta }

func (d *delegate) NotifyJoin(node *memberlist.Node)   { d.updateMember(node, true) }
func (d *delegate) NotifyUpdate(node *memberlist.Node) { d.updateMember(node, true) }
func (d *delegate) NotifyLeave(node *memberlist.Node)  { d.updateMember(node, false) }

// updateMember ignores unknown fields, so that members that run a newer version are still seen.
func (d *delegate) updateMember(node *memberlist.Node, alive bool) {
	var member Member
	if cbor.Unmarshal(node.Meta, &member) == nil {
		d.members.update(entry{Member: member, gossipAddr: node.Address()}, alive)
	}
}

func (d *delegate) AckPayload() []byte { return d.meta }

// NotifyPingComplete detects a member that restarted between two probes and has
// no seed through which to announce its new incarnation.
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
