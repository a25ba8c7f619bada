package sim

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"xce/agent/internode"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/model/zone"
	"xce/fsm/state"
	"xce/sched/replay"
)

// pollInterval is how often a recorder that has caught up asks for more.
const pollInterval = 200 * time.Millisecond

// recorder fetches the log from the cluster, and writes it to a file.
type recorder struct {
	*base.App
	path      string
	duration  *time.Duration
	since     *time.Time
	anonymize bool

	salt       []byte // for hashing jobs' --key values; never stored, so the hashes cannot be reversed by guessing
	cursor     uint64
	pending    []replay.Entry // fetched, but not yet written
	anonymizer replay.Anonymizer
	out        *replay.Writer
}

func recordCommand(a *base.App) *cobra.Command {
	r := recorder{App: a}
	cmd := &cobra.Command{
		Use:   "record FILE",
		Short: "Record the cluster's state and every later change, until interrupted",
		Long: `Record the cluster's state and every later change, until interrupted.

A recording holds no commands, scripts, environments, paths or keys. Only an admin
may make one. A FILE that exists is kept, as FILE.old.`,
		Example: "  xce sim record today.xrec --for 8h\n  xce sim record incident.xrec --since 2h --for 0s --anonymize",
		Args:    arg.Exactly("FILE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := zone.Check(); err != nil && r.since != nil { // --since prints the time at which the recording starts
				return err
			}
			if r.since != nil && r.since.After(time.Now()) {
				return base.Usagef("--since: %s is in the future", format.Time(r.since))
			}
			if r.path = args[0]; r.path == "-" {
				return base.Usagef("name a file to record to, such as incident.xrec")
			}
			return r.record(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.Var(arg.IntoOptional(&r.duration, units.ParseDuration), "for", "stop after this `DURATION`; 0s takes only the past")
	flags.Var(arg.IntoOptional(&r.since, parse.FromNow(parse.Since)), "since", "begin at `TIME`, if the log is still kept: 2030-01-31T18:00, or 2h for that long ago")
	flags.BoolVar(&r.anonymize, "anonymize", false, "replace user names, uids, groups and job names")
	a.AddClientFlags(cmd)
	return cmd
}

func (r *recorder) record(ctx context.Context) error {
	// The file is touched only once there is something to put in it.
	start, err := r.fetchStart(ctx)
	if model.KindOf(err) == model.NotFound { // the log was compacted between two calls
		start, err = r.fetchStart(ctx)
	}
	if err != nil {
		return err
	}
	untilInterrupt, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	file, err := r.create()
	if err != nil {
		return base.CannotWrite(r.path, err)
	}
	defer file.Close()
	if r.out, err = replay.NewWriter(file, start); err != nil {
		return base.CannotWrite(r.path, err)
	}
	fmt.Fprintln(r.Stderr, "recording")

	if r.duration != nil {
		defer time.AfterFunc(*r.duration, stop).Stop()
	}
	if err = r.follow(untilInterrupt); err == nil {
		stop() // a second Ctrl-C ends it at once
		err = r.catchUp(ctx)
	}
	if model.KindOf(err) != "" {
		return fmt.Errorf("%s is cut short, and replays up to the cut: %w", r.path, err)
	} else if err != nil {
		return err
	}
	return base.CannotWrite(r.path, cmp.Or(r.out.Close(), file.Close()))
}

// create opens the output file. It renames an existing one to FILE.old, since an incident cannot be recorded twice.
func (r *recorder) create() (*os.File, error) {
	path := base.FollowLinks(r.path)
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, err
		}
		r.Notef("moved the earlier %s to %s.old", r.path, path)
	} else if err == nil && info.Mode().IsRegular() {
		_ = os.Chmod(path, 0o600) // some file systems have no modes
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}

// fetchStart returns the starting state. With --since, the cluster sends a snapshot from before that time, and the
// client applies the log to it, at no cost to the leader.
func (r *recorder) fetchStart(ctx context.Context) (*state.State, error) {
	r.salt = make([]byte, internode.SaltSize)
	rand.Read(r.salt)
	reply, err := base.Call(ctx, r.App, internode.RecordStart, internode.RecordStartRequest{Salt: r.salt, Since: r.since})
	if err != nil {
		return nil, err
	}
	r.cursor = reply.Cursor
	start, err := fsm.ReadSnapshot(bytes.NewReader(reply.Snapshot))
	if err != nil {
		return nil, fmt.Errorf("the cluster's state %w", err)
	}
	if r.since != nil {
		if err := r.advanceToSince(ctx, start); err != nil {
			return nil, err
		}
	}
	if r.anonymize {
		return r.anonymizer.State(start)
	}
	return start, nil
}

func (r *recorder) advanceToSince(ctx context.Context, start *state.State) error {
	for caughtUp := false; len(r.pending) == 0 && !caughtUp; {
		latest, err := r.fetch(ctx)
		if err != nil {
			return err
		}
		for ; len(r.pending) > 0 && r.pending[0].Time.Wall().Before(*r.since); r.pending = r.pending[1:] {
			start.Apply(r.pending[0].Index, r.pending[0].Time, r.pending[0].Commands)
		}
		caughtUp = r.cursor >= latest
	}
	switch {
	case start.Index == 0 && len(r.pending) > 0:
		r.Notef("reaching back to the cluster's first start, at %s", format.Time(new(r.pending[0].Time.Wall())))
	case start.Now.Wall().After(*r.since):
		r.Notef("reaching back only to %s; what came before is no longer kept", format.Time(new(start.Now.Wall())))
	default:
		r.Notef("reaching back to %s", format.Time(r.since))
	}
	return nil
}

// follow fetches new entries until ctx ends. It retries through any outage, since that may be the
// incident to be recorded.
func (r *recorder) follow(ctx context.Context) error {
	for wasUnavailable := false; ctx.Err() == nil; {
		err := r.catchUp(ctx)
		if err != nil && !base.IsUnavailable(err) {
			return err
		}
		if err != nil && !wasUnavailable && ctx.Err() == nil {
			r.Notef("%v; still trying", err)
		}
		wasUnavailable = err != nil
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// catchUp writes every entry that was committed before the call.
func (r *recorder) catchUp(ctx context.Context) error {
	goal, err := r.fetch(ctx)
	for {
		if writeErr := r.write(); writeErr != nil || err != nil || r.cursor >= goal {
			return cmp.Or(writeErr, err)
		}
		_, err = r.fetch(ctx)
	}
}

// fetch adds a batch to what is pending, and returns the cluster's latest index.
func (r *recorder) fetch(ctx context.Context) (latest uint64, err error) {
	reply, err := base.Call(ctx, r.App, internode.RecordLog, internode.RecordLogRequest{Salt: r.salt, Cursor: r.cursor})
	if err != nil {
		return 0, err
	}
	for _, recorded := range reply.Entries {
		entry, err := fsm.DecodeEntry(recorded.Data)
		if err != nil {
			return 0, fmt.Errorf("log entry %d %w", recorded.Index, err)
		}
		r.pending = append(r.pending, replay.Entry{Index: recorded.Index, Time: entry.Time, Commands: entry.Commands})
	}
	r.cursor = reply.Cursor
	return reply.Latest, nil
}

func (r *recorder) write() error {
	if len(r.pending) == 0 {
		return nil
	}
	for _, entry := range r.pending {
		if r.anonymize {
			for _, command := range entry.Commands {
				r.anonymizer.Command(command)
			}
		}
		if err := r.out.Append(entry); err != nil {
			return base.CannotWrite(r.path, err)
		}
	}
	r.pending = nil
	return base.CannotWrite(r.path, r.out.Flush())
}
