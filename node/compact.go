package node

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"xce/node/wait"
)

const (
	defaultSnapshotEvery = 1 << 16
	// A snapshot is due after this many bytes of log, or its own size if that is more.
	snapshotEveryBytes = 32 << 20

	snapshotRetry     = 2 * time.Second
	lastSnapshotLimit = 10 * time.Second
)

// compact takes a snapshot whenever the log has grown enough. Raft's own trigger
// counts only entries, which differ in size ten thousandfold.
func (n *Node) compact() {
	for wait.Receive(n.ctx, n.logs.grown) {
		if n.logs.newEntries.Load() < n.config.SnapshotEvery &&
			n.logs.newBytes.Load() < n.bytesBetweenSnapshots() {
			continue
		}
		err := n.snapshot(n.ctx)
		if err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot) {
			n.snapshotErr.set(nil)
			continue
		}
		if n.snapshotErr.set(err) == nil && n.ctx.Err() == nil {
			n.log.Error("cannot take a snapshot, so the log grows; will keep trying", "error", err)
		}
		wait.Sleep(n.ctx, snapshotRetry)
		wait.Notify(n.logs.grown)
	}
}

func (n *Node) bytesBetweenSnapshots() int64 { return max(snapshotEveryBytes, n.snapshots.meta().Size) }

func (n *Node) snapshot(ctx context.Context) error {
	entries, bytes := n.logs.newEntries.Swap(0), n.logs.newBytes.Swap(0)
	settings := n.raft.ReloadableConfig()
	settings.TrailingLogs = n.trailingEntries()
	err := n.raft.ReloadConfig(settings)
	if err == nil {
		err = n.await(ctx, func() raft.Future { return n.raft.Snapshot() })
	}
	if err != nil {
		n.logs.newEntries.Add(entries)
		n.logs.newBytes.Add(bytes)
		return err
	}
	n.keepSnapshot()
	return nil
}

// trailingEntries counts how many of the last entries are worth keeping, for slow
// followers and for recordings: a quarter more than lie between two snapshots, so
// that the log still follows the one before. A shorter log is kept whole, though it
// grows during the snapshot.
func (n *Node) trailingEntries() uint64 {
	last, most, room := n.raft.LastIndex(), n.config.SnapshotEvery*5/4, int(n.bytesBetweenSnapshots()*5/4)
	for count := range min(last, most) {
		var entry raft.Log
		if n.logs.read(last-count, &entry) != nil {
			break
		}
		if room -= len(entry.Data); room < 0 {
			return count
		}
	}
	return most
}

// lastSnapshot is no more than a courtesy: the log holds everything.
func (n *Node) lastSnapshot() {
	if n.ctx.Err() != nil || n.logs.disk.blocked() != nil || n.fsm.View().Index <= n.snapshots.meta().Index {
		return
	}
	ctx, cancel := context.WithTimeout(n.ctx, lastSnapshotLimit)
	defer cancel()
	if err := n.snapshot(ctx); err != nil {
		n.log.Debug("no snapshot at shutdown", "error", err)
	}
}
