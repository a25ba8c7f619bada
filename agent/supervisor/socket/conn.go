package socket

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// protocolVersion is the line with which both sides open a connection. A
// supervisor outlives upgrades, so the two may differ.
const protocolVersion = "xce supervisor 1\n"

// Request is a caller's first message. One with only a Format makes the caller the supervisor's agent, and is answered by
// a protocol.Hello. Read, Write, Check and Gather each get one Reply.
type Request struct {
	// Format is the latest format that the agent speaks. A supervisor of Format1 hangs up if it is set.
	Format uint8 `cbor:",omitempty" format:"2"`

	Read  *internode.HostReadRequest  `cbor:",omitempty"`
	Write *internode.HostWriteRequest `cbor:",omitempty"`
	Check *protocol.Check             `cbor:",omitempty"`

	Gather *internode.HostBarrierRequest `cbor:"Meet,omitempty" format:"2"`
	// Relay waits until the supervisor has a BarrierRequest for the leader. The caller passes it on, and sends the reply back.
	Relay bool `cbor:",omitempty" format:"2"`
}

// Reply answers a Request for Read, Write, Check or Gather.
type Reply struct {
	Output  api.ReadReply
	Written api.WriteReply
	Fault   string `cbor:",omitempty"` // how a health check failed
	Refusal *model.Error

	Barrier *internode.BarrierReply `cbor:",omitempty" format:"2"`
}

// Conn carries messages over one connection.
type Conn struct {
	net.Conn
	in *cbor.Decoder
}

// Handshake exchanges versions. A mismatch is of the kind Conflict.
func Handshake(conn net.Conn) (*Conn, error) {
	if _, err := io.WriteString(conn, protocolVersion); err != nil {
		return nil, err
	}
	in := bufio.NewReader(conn)
	version, err := in.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	if string(version) != protocolVersion {
		return nil, model.Errorf(model.Conflict,
			"the other side speaks %.40q, and this version speaks %q; let the host's tasks end before changing versions",
			strings.TrimSpace(string(version)), strings.TrimSpace(protocolVersion))
	}
	return &Conn{Conn: conn, in: model.Decoding().NewDecoder(in)}, nil
}

// Send writes one message.
func (c *Conn) Send(message any) error {
	return model.Encoding().NewEncoder(c.Conn).Encode(message)
}

// Receive reads one message.
func (c *Conn) Receive(message any) error { return c.in.Decode(message) }

// Open does the handshake on conn, sends request, and decodes the first message that comes back into reply.
func Open(conn net.Conn, request Request, reply any) (*Conn, error) {
	c, err := Handshake(conn)
	if err == nil {
		err = c.Send(request)
	}
	if err == nil {
		err = c.Receive(reply)
	}
	if err != nil {
		return nil, fmt.Errorf("calling the supervisor: %w", err)
	}
	return c, nil
}

// UnknownTask is the refusal of a Read or Write for a task that has no stream.
func UnknownTask(id model.TaskID) error {
	return model.Errorf(model.NotFound, "this host holds no input or output of task %s", id)
}
