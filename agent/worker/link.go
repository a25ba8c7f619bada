package worker

import (
	"fmt"
	"time"

	"xce/agent/supervisor/client"
	"xce/agent/worker/core"
	"xce/fsm/model"
	"xce/node/leader"
)

// link is one connection to a supervisor.
type link struct {
	conn   *client.Conn
	events chan core.Event // the last is SupervisorGone
}

func (w *Worker) connect() core.Connected {
	conn, hello, err := client.Connect(w.dir)
	if err != nil {
		return core.Connected{Err: err}
	}
	w.link = &link{conn, make(chan core.Event, 64)}
	go w.link.receive()
	return core.Connected{Hello: hello, Outdated: conn.Outdated}
}

func (l *link) receive() {
	defer close(l.events)
	for {
		update, err := l.conn.Receive()
		if err != nil {
			l.events <- core.SupervisorGone{}
			return
		}
		l.events <- core.Updated{Update: update}
	}
}

// disconnect drops any unread updates, since the next Hello has every task's status.
func (w *Worker) disconnect() {
	if w.link != nil {
		_ = w.link.conn.Close()
		for range w.link.events {
		}
		w.link = nil
	}
}

// Abandon kills and forgets every task of a host that is leaving its cluster.
func Abandon(dir string) error {
	conn, hello, err := client.Connect(dir)
	if err != nil {
		return err
	}
	defer conn.Close()
	timeout := time.AfterFunc(leader.CallTimeout, func() { conn.Close() })
	defer timeout.Stop()
	reconciler := core.NewReconciler(core.Config{})
	reconciler.Adopt(hello)
	for {
		commands, _ := reconciler.Reconcile(reconciler.Call(), 0, &model.SyncReply{})
		commands.Settings = nil // they are not known here
		tasks, jobCommands := reconciler.Remaining()
		if err := conn.Send(commands); err != nil || tasks == 0 {
			return err
		}
		if jobCommands == 0 {
			timeout.Stop() // hooks have time limits of their own, which may be longer
		}
		update, err := conn.Receive()
		if err != nil {
			return fmt.Errorf("%d tasks have not ended: %w", tasks, err)
		}
		reconciler.Observe(update)
	}
}
