package store

// DropStale deletes the entries that the snapshot covers, unless the log holds the snapshot's last entry. Raft would
// keep the newest of those entries, and any that a deposed leader wrote may never have been committed. Recordings, events and
// followers would later treat those as committed. See hashicorp/raft issue 697.
func (s *Store) DropStale() error {
	covered := s.Snapshots.covered()
	if first, err := s.Cache.FirstIndex(); err != nil || first == 0 || first > covered.Index || s.Log.Holds(covered) {
		return err
	}
	return s.Cache.DeleteRange(0, covered.Index)
}

// BeforeRestore must be called when Raft has the state machine restore a leader's snapshot.
func (s *Store) BeforeRestore() { s.Log.retry(s.DropStale) }
