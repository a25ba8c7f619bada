package store

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"xce/node/wait"
)

const (
	defaultSnapshotEvery = 1 << 16
	// A snapshot is due after this many bytes of log, or after the last snapshot's size if that is more.
	snapshotEveryBytes = 32 << 20

	snapshotRetry = 2 * time.Second
)

// Compact takes a snapshot whenever the log has grown enough, until the node stops. Raft's own trigger counts only
// entries, whose sizes differ by a factor of ten thousand.
func (s *Store) Compact(r *raft.Raft) {
	for wait.Receive(s.ctx, s.Log.grown) {
		if s.Log.newEntries.Load() < s.config.SnapshotEvery &&
			s.Log.newBytes.Load() < s.bytesBetweenSnapshots() {
			continue
		}
		err := s.Snapshot(s.ctx, r)
		if err == nil || errors.Is(err, raft.ErrNothingNewToSnapshot) {
			_ = s.snapshotErr.set(nil)
			continue
		}
		if s.snapshotErr.set(err) == nil && s.ctx.Err() == nil {
			s.config.Log.Error("cannot take a snapshot, so the log grows; will keep trying", "error", err)
		}
		wait.Sleep(s.ctx, snapshotRetry)
		wait.Notify(s.Log.grown)
	}
}

func (s *Store) bytesBetweenSnapshots() int64 {
	return max(snapshotEveryBytes, s.Snapshots.Meta().Size)
}

// SnapshotFault says why the last snapshot that was due failed, or returns nil.
func (s *Store) SnapshotFault() error { return s.snapshotErr.get() }

// Snapshot takes a snapshot now, and shortens the log.
func (s *Store) Snapshot(ctx context.Context, r *raft.Raft) error {
	entries, bytes := s.Log.newEntries.Swap(0), s.Log.newBytes.Swap(0)
	settings := r.ReloadableConfig()
	settings.TrailingLogs = s.trailingEntries(r.LastIndex())
	err := r.ReloadConfig(settings)
	if err == nil {
		err = wait.Call(ctx, s.ctx, func() error { return r.Snapshot().Error() })
	}
	if err != nil {
		s.Log.newEntries.Add(entries)
		s.Log.newBytes.Add(bytes)
		return err
	}
	s.keepSnapshot()
	return nil
}

// trailingEntries returns how many entries to keep behind a snapshot, for slow followers and for `xce sim record`. That is
// 125% of the entries or bytes between two snapshots, so that the log still reaches back to the previous snapshot. A
// shorter log is kept whole, even if it grows during the snapshot.
func (s *Store) trailingEntries(last uint64) uint64 {
	maxEntries, bytesLeft := s.config.SnapshotEvery*5/4, int(s.bytesBetweenSnapshots()*5/4)
	for count := range min(last, maxEntries) {
		var entry raft.Log
		if s.Log.Read(last-count, &entry) != nil {
			break
		}
		if bytesLeft -= len(entry.Data); bytesLeft < 0 {
			return count
		}
	}
	return maxEntries
}
