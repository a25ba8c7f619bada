package supervisor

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

// opening is a caller's first message. One that asks nothing makes the caller the
// agent, and is answered by Hello. Any other gets one answer.
type opening struct {
	// Format is the latest that the agent speaks. A supervisor of Format1 hangs up on it.
	Format uint8 `cbor:",omitempty" format:"2"`

	Read  *internode.HostReadRequest  `cbor:",omitempty"`
	Write *internode.HostWriteRequest `cbor:",omitempty"`
	Check *protocol.Check             `cbor:",omitempty"`

	Meet *internode.MeetRequest `cbor:",omitempty" format:"2"`
	// Relay is answered by a BarrierRequest, when there is one, and the caller answers that.
	Relay bool `cbor:",omitempty" format:"2"`
}

type answer struct {
	Output  api.ReadReply
	Written api.WriteReply
	Fault   string `cbor:",omitempty"` // of a check
	Refusal *model.Error

	Barrier *internode.BarrierReply `cbor:",omitempty" format:"2"`
}

// wire carries messages over one connection.
type wire struct {
	net.Conn
	in *cbor.Decoder
}

// greet exchanges versions. A mismatch is of the kind Conflict.
func greet(conn net.Conn) (*wire, error) {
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
	return &wire{Conn: conn, in: model.Decoding().NewDecoder(in)}, nil
}

func (w *wire) send(message any) error {
	return model.Encoding().NewEncoder(w.Conn).Encode(message)
}

func (w *wire) receive(message any) error { return w.in.Decode(message) }

// open begins a connection from the caller's side.
func open(conn net.Conn, request opening, reply any) (*wire, error) {
	w, err := greet(conn)
	if err == nil {
		err = w.send(request)
	}
	if err == nil {
		err = w.receive(reply)
	}
	if err != nil {
		return nil, fmt.Errorf("calling the supervisor: %w", err)
	}
	return w, nil
}
