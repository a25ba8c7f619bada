package state

import (
	"bytes"
	"io"
	"slices"
	"time"

	"xce/fsm/model"
)

// A restore goes through the log like any other change. Raft's own way installs
// a snapshot that no quorum has agreed to, and a leader that was deposed just
// then would differ from the others for good.

// MaxBackupBytes is the size of the largest backup that can be staged.
const MaxBackupBytes = 2 << 30

// Stage stores the next piece of a backup, which is too large for one entry.
// Offset 0 begins an upload, in place of any other. A repeat does no harm.
type Stage struct {
	Upload string
	Offset int64
	Data   []byte
}

// Piece is what a Stage has stored.
type Piece struct {
	Stage
	At time.Duration // on Steady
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
	var pieces []io.Reader
	for _, piece := range s.pieces {
		if piece.Upload == upload {
			pieces, size = append(pieces, bytes.NewReader(piece.Data)), size+int64(len(piece.Data))
		}
	}
	return io.MultiReader(pieces...), size
}

// CanAdopt refuses a cluster that has jobs, since a backup's have the same ids.
func (s *State) CanAdopt() *model.Error {
	if s.unfinished.Len()+s.finished.Len() == 0 {
		return nil
	}
	if index := s.LastBreak(); index != 0 && s.LastJob == s.Breaks[len(s.Breaks)-1].Through {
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
		s.pieces = nil
	}
	s.pieces = append(slices.Clip(s.pieces), Piece{*c, s.Steady})
	return Result{}
}

// expirePieces drops an upload whose sender has gone away.
func (s *State) expirePieces() {
	if n := len(s.pieces); n > 0 && s.Steady-s.pieces[n-1].At >= receiptLife {
		s.pieces = nil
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
func (s *State) adopt(backup io.Reader) (err error) {
	defer catchMisfit(&err)
	past, err := unpack(backup)
	if err != nil {
		return err
	}
	past.setFormat(s.format) // a backup holds no nodes
	past.loseEveryRun("it was running when the backup was made")
	past.holdEveryJob()
	s.takeOver(past)
	s.pieces = nil
	return nil
}

// Rehearse tries a restore on a fork and recounts the outcome, which would be too
// late once it is logged. It returns a refusal, or else what does not add up.
func (s *State) Rehearse(command *Adopt) (err error) {
	defer catchMisfit(&err)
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
		s.overrule(run.ID.Ref, model.HostLost, why)
	}
	for _, host := range slices.Collect(s.Hosts()) {
		s.giveUp(host.Name, why)
	}
	// Whatever depends on them is judged only once it is released. Until then
	// they can be requeued, and a pipeline survives.
	s.news = nil
}

// takeOver puts in another state's jobs, none of which runs.
func (s *State) takeOver(past *State) {
	s.setPolicy(past.Policy)
	for job := range past.Jobs(0) {
		s.putJob(nil, job)
	}
	for run := range past.runs.Values() {
		s.putRun(nil, run)
	}
	for edge := range past.edges.All() {
		s.restoreEdge(edge)
	}
	s.backlog = past.backlog
	s.steps, s.histories, s.failures, s.tombstones = past.steps, past.histories, past.failures, past.tombstones
	s.forgettable, s.TombstonesFrom = past.forgettable, past.TombstonesFrom
	s.ExpiredByAge, s.ExpiredByCount = past.ExpiredByAge, past.ExpiredByCount

	own := s.usage
	s.usage, s.FoldedBefore = past.usage, past.FoldedBefore
	for key, used := range own.All() {
		key.From, _ = s.period(key.From)
		s.bill(key, used)
	}

	var breaks []Break
	for _, theirs := range past.Breaks {
		breaks = append(breaks, Break{After: theirs.After, Through: theirs.Through})
	}
	for _, ours := range s.Breaks {
		breaks = append(breaks, Break{Index: ours.Index})
	}
	s.Breaks = breaks
	s.skipIDs(past.LastJob)
}
