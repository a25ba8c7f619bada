package state

import (
	"bytes"
	"io"
	"slices"
	"time"

	"xce/fsm/model"
)

// A restore goes through the log like any other change. Raft's Restore installs
// a snapshot that no quorum has agreed to, and a leader that was deposed just
// then would differ from the others for good.

// MaxBackupBytes is the size of the largest backup that can be staged.
const MaxBackupBytes = 2 << 30

// Stage stores the next chunk of a backup, which is too large for one entry.
// Offset 0 begins an upload, in place of any other. A repeat does no harm.
type Stage struct {
	Upload string
	Offset int64
	Data   []byte
}

// BackupChunk is a part of an upload that a Stage command has stored.
type BackupChunk struct {
	Stage
	At time.Duration // on Monotonic
}

// Adopt makes the jobs, policy and usage of a staged backup this cluster's own.
// The cluster keeps its nodes, its credentials and its clock.
type Adopt struct {
	Upload string
	Offset int64 // at which its packed records begin
	Format uint8 // that they are in
}

// Staged returns all that has come of an upload, and its size.
func (s *State) Staged(upload string) (content io.Reader, size int64) {
	var chunks []io.Reader
	for _, chunk := range s.chunks {
		if chunk.Upload == upload {
			chunks, size = append(chunks, bytes.NewReader(chunk.Data)), size+int64(len(chunk.Data))
		}
	}
	return io.MultiReader(chunks...), size
}

// CanAdopt refuses a cluster that has jobs, since a backup's have the same ids.
func (s *State) CanAdopt() *model.Error {
	if s.unfinished.Len()+s.finished.Len() == 0 {
		return nil
	}
	if index := s.LastRestoreIndex(); index != 0 && s.LastJob == s.IDGaps[len(s.IDGaps)-1].Through {
		return refusal(model.Conflict, "this cluster has jobs: it has been restored already, and nothing was submitted since; see xce job list --all")
	}
	if s.unfinished.Len() == 0 {
		return refusal(model.Conflict, "this cluster has jobs (%d finished), whose ids a backup may use; restore into a new cluster, "+
			"or first apply `settings: {keep_finished: 1s}` to forget them", s.finished.Len())
	}
	return refusal(model.Conflict, "this cluster has jobs (%d unfinished, %d finished); restore into a new cluster, which has none",
		s.unfinished.Len(), s.finished.Len())
}

var errUploadGone = refuse(model.Conflict, "the upload was given up, or another restore has begun; run the restore again")

func (c *Stage) apply(s *State, _ *model.Caller) Result {
	_, size := s.Staged(c.Upload)
	switch refused := s.CanAdopt(); {
	case refused != nil:
		return Result{Refusal: refused}
	case c.Offset < size:
		return Result{}
	case c.Offset > size:
		return errUploadGone
	case size+int64(len(c.Data)) > MaxBackupBytes:
		return refuse(model.Invalid, "the backup is above the limit of %d GB", MaxBackupBytes>>30)
	case size == 0:
		s.chunks = nil
	}
	s.chunks = append(slices.Clip(s.chunks), BackupChunk{*c, s.Monotonic})
	return Result{}
}

// expireChunks drops an upload whose sender has gone away.
func (s *State) expireChunks() {
	if n := len(s.chunks); n > 0 && s.Monotonic-s.chunks[n-1].At >= receiptLife {
		s.chunks = nil
	}
}

// Its Result has the number of jobs, and the id that the next will get.
func (c *Adopt) apply(s *State, _ *model.Caller) Result {
	if refused := s.CanAdopt(); refused != nil {
		return Result{Refusal: refused}
	}
	content, size := s.Staged(c.Upload)
	if size == 0 {
		return errUploadGone
	}
	_, _ = io.CopyN(io.Discard, content, c.Offset) // past the end there is nothing to unpack
	next := s.Fork()
	if err := next.adopt(content); err != nil {
		return refuse(model.Invalid, "the backup cannot be read (%v); restore it with the xce that made it, or a newer one", err)
	}
	*s = *next
	return Result{Job: s.LastJob + 1, Count: int32(s.unfinished.Len() + s.finished.Len())}
}

// adopt may leave the state half changed if it fails.
func (s *State) adopt(content io.Reader) (err error) {
	defer catchInconsistency(&err)
	backup, err := unpack(content)
	if err != nil {
		return err
	}
	backup.setFormat(s.format) // a backup holds no nodes
	backup.loseEveryRun("it was running when the backup was made")
	backup.holdEveryJob()
	s.importJobs(backup)
	s.chunks = nil
	return nil
}

// TryRestore tries a restore on a fork and recounts the outcome, which would be too
// late once it is logged. It returns a refusal, or else what does not add up.
func (s *State) TryRestore(command *Adopt) (err error) {
	defer catchInconsistency(&err)
	trial := s.Fork()
	results, _ := trial.Apply(s.Index+1, s.Now, []Command{command})
	if err := results[0].Err(); err != nil {
		return err
	}
	return trial.Check()
}

// loseEveryRun ends the live runs where the backup ends, so that nobody is
// billed for the time since.
func (s *State) loseEveryRun(why string) {
	for _, run := range slices.Collect(s.LiveRuns()) {
		s.editRunControl(run.ID.Ref, finishAs(model.HostLost, why).applyTo)
	}
	for _, host := range slices.Collect(s.Hosts()) {
		s.giveUpHost(host.Name, why)
	}
	// Whatever depends on them is evaluated only once it is released. Until then
	// they can be requeued, and a pipeline survives.
	s.parentChanges = nil
}

// importJobs copies in the jobs of a backup's state, none of which runs.
func (s *State) importJobs(backup *State) {
	s.setPolicy(backup.Policy)
	for job := range backup.Jobs(0) {
		s.putJob(nil, job)
	}
	for run := range backup.runs.Values() {
		s.putRun(nil, run)
	}
	for edge := range backup.edges.All() {
		s.restoreEdge(edge)
	}
	s.backlog = backup.backlog
	s.steps, s.histories, s.failures, s.tombstones = backup.steps, backup.histories, backup.failures, backup.tombstones
	s.removable, s.TombstonesFrom = backup.removable, backup.TombstonesFrom
	s.ExpiredByAge, s.ExpiredByCount = backup.ExpiredByAge, backup.ExpiredByCount

	own := s.usage
	s.usage, s.FoldedBefore = backup.usage, backup.FoldedBefore
	for key, used := range own.All() {
		key.From, _ = s.period(key.From)
		s.bill(key, used)
	}

	var breaks []IDGap
	for _, theirs := range backup.IDGaps {
		breaks = append(breaks, IDGap{After: theirs.After, Through: theirs.Through})
	}
	for _, ours := range s.IDGaps {
		breaks = append(breaks, IDGap{Index: ours.Index})
	}
	s.IDGaps = breaks
	s.skipIDs(backup.LastJob)
}
