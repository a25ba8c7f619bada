package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"xce/agent/supervisor/client"
	"xce/agent/supervisor/protocol"
	"xce/fsm/model"
)

// link is one connection to a supervisor. Updates closes when that is gone.
type link struct {
	conn    *client.Conn
	updates chan protocol.Update
}

func (w *Worker) connect() error {
	conn, hello, err := client.Connect(w.config.Dir)
	if err != nil {
		return err
	}
	w.core.Adopt(hello)
	w.link = &link{conn, make(chan protocol.Update, 64)}
	go w.link.receive()
	return nil
}

func (l *link) receive() {
	defer close(l.updates)
	for {
		update, err := l.conn.Receive()
		if err != nil {
			return
		}
		l.updates <- update
	}
}

func (l *link) close() {
	_ = l.conn.Close() // all that it had is in the spool
	for range l.updates {
	}
}

// replaceSupervisor leaves a supervisor that has no task, which makes it exit, and starts one from today's binary.
func (w *Worker) replaceSupervisor(ctx context.Context) {
	w.config.Log.Info("replacing the supervisor, which runs an older binary")
	w.link.close()
	client.AwaitExit(w.config.Dir, time.Second)
	w.reconnect(ctx)
	w.replaced = time.Now()
}

// reconnect starts a new supervisor, which kills what the old one left and reports it lost.
func (w *Worker) reconnect(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, time.Minute) {
		sleep(ctx, pause)
		err := w.connect()
		if err == nil {
			return
		}
		w.config.Log.Error("cannot start a supervisor", "error", err)
	}
}

// Abandon kills and forgets every task of a host that is leaving its cluster.
func Abandon(dir string) error {
	conn, hello, err := client.Connect(dir)
	if err != nil {
		return err
	}
	defer conn.Close()
	timeout := time.AfterFunc(callTimeout, func() { conn.Close() })
	defer timeout.Stop()
	core := NewCore(Identity{})
	core.Adopt(hello)
	for {
		commands, _ := core.Reconcile(core.Call(), 0, &model.SyncReply{})
		commands.Settings = nil // which are not known here
		if err := conn.Send(commands); err != nil || len(core.tasks) == 0 {
			return err
		}
		if !slices.ContainsFunc(core.ids(), func(id model.TaskID) bool { return id.Step != model.HookStep }) {
			timeout.Stop() // hooks have time limits of their own, which may be longer
		}
		update, err := conn.Receive()
		if err != nil {
			return fmt.Errorf("%d tasks have not ended: %w", len(core.tasks), err)
		}
		core.Observe(update)
	}
}
