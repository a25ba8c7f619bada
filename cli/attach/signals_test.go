package attach

import (
	"context"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestLeavingDoesNotCancelAKillOnItsWay(t *testing.T) {
	for takes, want := range map[time.Duration]time.Duration{killReplyWait / 2: killReplyWait / 2, time.Hour: killReplyWait} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancelCause(t.Context())
			w := &signalHandler{session: new(Session), signals: make(chan os.Signal, 2), targetSet: make(chan struct{}), cancel: cancel}
			w.forward(ctx, "job 1", nil, nil, func() error {
				select {
				case <-time.After(takes):
				case <-ctx.Done():
				}
				return nil
			})
			w.signals <- syscall.SIGINT
			w.signals <- syscall.SIGINT
			began := time.Now()
			if w.run(ctx); time.Since(began) != want {
				t.Errorf("with a kill that takes %s it left after %s, want %s", takes, time.Since(began), want)
			}
		})
	}
}
