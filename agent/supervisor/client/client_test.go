package client

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/socket"
)

func TestSendGivesUpOnASupervisorThatDoesNotRead(t *testing.T) {
	defer func(was time.Duration) { sendTimeout = was }(sendTimeout)
	sendTimeout = time.Millisecond
	near, far := net.Pipe()
	defer far.Close()
	if err := (&Conn{conn: &socket.Conn{Conn: near}}).Send(protocol.Commands{}); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal("got", err)
	}
}
