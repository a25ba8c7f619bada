// Package client is an agent's side of its supervisor: it starts one, sends it commands, and calls
// it for tasks' streams, health checks and MPI barriers. It also reads users' files, which needs no supervisor.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/supervisor/clock"
	"xce/agent/supervisor/core"
	"xce/agent/supervisor/protocol"
	"xce/agent/supervisor/socket"
	"xce/fsm/model"
	"xce/node/fsutil"
)

const connectTimeout = 30 * time.Second // longer than a new supervisor takes to kill the previous one's tasks

// sendTimeout is how long a supervisor may take to read one message. Tests shorten it.
var sendTimeout = 15 * time.Second

// Conn is an agent's connection to its supervisor. Send and Close may be called
// from any goroutine, Receive from one at a time.
type Conn struct {
	PID      int  // the supervisor's, or 0 if that is not known
	Outdated bool // the supervisor's binary had been replaced on disk by the time of Connect

	conn    *socket.Conn
	format  uint8
	sending sync.Mutex
}

// Connect makes the caller the agent of the supervisor in dir. If none is running, it first runs this program as "supervisor DIR".
func Connect(dir string) (*Conn, protocol.Hello, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, protocol.Hello{}, err
	}
	d, err := socket.MakeDir(dir)
	if err != nil {
		return nil, protocol.Hello{}, fmt.Errorf("making the supervisor's directory: %w", err)
	}
	defer d.Close()

	var exit <-chan error // reports the exit of the supervisor that this call has started, if any
	began := time.Now()
	deadline := began.Add(connectTimeout)
	for {
		// A supervisor that is about to exit hangs up, and then frees the lock.
		conn, hello, err := connectAsAgent(d, protocol.Format, deadline)
		if errors.Is(err, io.EOF) {
			conn, hello, err = connectAsAgent(d, 0, deadline) // a supervisor of Format1 hangs up on any other format
		}
		if err == nil || model.KindOf(err) != "" || time.Now().After(deadline) {
			return conn, hello, err
		}
		if exit == nil && !d.Locked() {
			if exit, err = startSupervisor(d); err != nil {
				return nil, protocol.Hello{}, fmt.Errorf("starting the supervisor: %w", err)
			}
		}
		select {
		case err := <-exit:
			if err != nil && !d.Locked() {
				return nil, protocol.Hello{}, fmt.Errorf("starting the supervisor: %w", err)
			}
			exit = nil
		case <-time.After(clock.Backoff(began)):
		}
	}
}

func connectAsAgent(d socket.Dir, format uint8, deadline time.Time) (*Conn, protocol.Hello, error) {
	conn, err := d.Dial()
	if err != nil {
		return nil, protocol.Hello{}, fmt.Errorf("calling the supervisor in %s: %w", d.Name(), fsutil.Errno(err))
	}
	_ = conn.SetDeadline(deadline)
	var hello protocol.Hello
	supervisor, err := socket.Open(conn, socket.Request{Format: format}, &hello)
	if err != nil {
		conn.Close()
		return nil, protocol.Hello{}, err
	}
	_ = conn.SetDeadline(time.Time{})
	pid := peerPID(conn)
	return &Conn{conn: supervisor, format: hello.Format, PID: pid, Outdated: pid != 0 && runsOutdatedBinary(pid)}, hello, nil
}

// Send sends commands, and does not wait for them to be applied. After an error the connection is unusable.
func (c *Conn) Send(commands protocol.Commands) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	for _, part := range commands.Split() {
		_ = c.conn.SetWriteDeadline(time.Now().Add(sendTimeout))
		if err := c.conn.Send(part); err != nil {
			return err
		}
	}
	return nil
}

// Receive waits for the next update. It fails once the supervisor has exited, or another agent has connected to it.
func (c *Conn) Receive() (update protocol.Update, err error) {
	var message any = &update
	if c.format < model.Format2 {
		message = &update.Tasks
	}
	if err := c.conn.Receive(message); err != nil {
		return protocol.Update{}, fmt.Errorf("lost the supervisor: %w", err)
	}
	return update, nil
}

// Close disconnects from the supervisor, whose tasks keep running.
func (c *Conn) Close() error { return c.conn.Close() }

// Read waits up to api.MaxHold for an attached task's output.
func Read(ctx context.Context, dir string, request internode.HostReadRequest) (api.ReadReply, error) {
	reply, err := callStream(ctx, dir, request.Task, socket.Request{Read: &request})
	return reply.Output, err
}

// Write waits up to api.MaxHold for an attached task to take input.
func Write(ctx context.Context, dir string, request internode.HostWriteRequest) (api.WriteReply, error) {
	reply, err := callStream(ctx, dir, request.Task, socket.Request{Write: &request})
	return reply.Written, err
}

// Check has the supervisor in dir run a health check, and says how that failed, if it did.
func Check(ctx context.Context, dir string, check protocol.Check) (fault string, err error) {
	reply, err := exchange(ctx, dir, socket.Request{Check: &check}, 2*(check.Hook.Timeout+core.HookOverrun))
	return reply.Fault, err
}

// callStream makes a request about an attached task's stream.
func callStream(ctx context.Context, dir string, id model.TaskID, request socket.Request) (socket.Reply, error) {
	reply, err := exchange(ctx, dir, request, 2*api.MaxHold)
	switch {
	case notRunning(err):
		return socket.Reply{}, socket.UnknownTask(id) // without a supervisor there are no tasks
	case err != nil:
		return socket.Reply{}, cmp.Or(ctx.Err(), model.Errorf(model.Unavailable, "%v", err))
	case reply.Refusal != nil:
		return socket.Reply{}, reply.Refusal
	}
	return reply, nil
}

// notRunning reports whether a call failed because there is no supervisor.
func notRunning(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED)
}

// exchange sends one request over a new connection, and waits for the reply.
func exchange(ctx context.Context, dir string, request socket.Request, timeout time.Duration) (reply socket.Reply, err error) {
	conn, err := dial(ctx, dir)
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	_, err = socket.Open(conn, request, &reply)
	return reply, err
}

// dialing is a semaphore that bounds the threads that block if the data directory's disk hangs.
var dialing = make(chan struct{}, 4)

func dial(ctx context.Context, dir string) (net.Conn, error) {
	select {
	case dialing <- struct{}{}:
		defer func() { <-dialing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	d, err := socket.OpenDir(dir)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.Dial()
}
