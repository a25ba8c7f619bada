package cluster

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"xce/agent/internode"
	"xce/agent/server/rpc"
	"xce/agent/server/validate"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
	"xce/node"
	"xce/sched/replay"
)

// recordingBatchBytes is how much of the log one call reads.
const recordingBatchBytes = 1 << 20

// RecordingSnapshot returns the state from which a recording begins, stripped of what is private.
func (s *Manager) RecordingSnapshot(ctx context.Context, c *rpc.Call, request internode.RecordStartRequest) (reply internode.RecordedState, err error) {
	view, err := readForRecording(ctx, c, request.Salt)
	if err != nil {
		return reply, err
	}
	if reply.Cursor = view.Index; request.Since != nil {
		view, reply.Cursor, err = s.Node.StateBefore(*request.Since, view)
	}
	if errors.Is(err, node.ErrCompacted) {
		return reply, model.Errorf(model.Unavailable, "the log is being compacted")
	} else if err != nil {
		return reply, err
	}
	var snapshot bytes.Buffer
	err = fsm.WriteRecords(&snapshot, replay.Stripper{Salt: request.Salt}.Records(view))
	reply.Snapshot = snapshot.Bytes()
	return reply, err
}

// RecordingEntries returns the next entries of a recording, stripped of what is private.
func (s *Manager) RecordingEntries(ctx context.Context, c *rpc.Call, request internode.RecordLogRequest) (reply internode.RecordedLog, err error) {
	view, err := readForRecording(ctx, c, request.Salt)
	if err != nil {
		return reply, err
	}
	if reply.Latest = view.Index; request.Cursor > view.Index {
		return reply, model.Errorf(model.Conflict, "this is not the cluster that was being recorded: its log is shorter")
	}
	upTo := view.Index
	for _, gap := range view.IDGaps { // each restore or recovery leaves one, and a recording must stop before it
		if gap.Index > request.Cursor {
			upTo = min(upTo, gap.Index-1)
		}
	}
	var stripErr error
	bytesLeft := recordingBatchBytes
	reply.Cursor, err = s.Node.Logged(request.Cursor, upTo, func(index uint64, data []byte) bool {
		bytesLeft -= len(data)
		data, stripErr = stripEntry(data, request.Salt)
		reply.Entries = append(reply.Entries, internode.RecordedEntry{Index: index, Data: data})
		return stripErr == nil && bytesLeft > 0
	})
	if upTo < view.Index && reply.Cursor == request.Cursor {
		err = model.Errorf(model.Conflict, "the cluster has been restored or recovered, and no recording can go past that; start another")
	} else if errors.Is(err, node.ErrCompacted) {
		err = model.Errorf(model.NotFound, "the recording fell behind, and the leader's log no longer holds entry %d; start another", reply.Cursor+1)
	}
	return reply, cmp.Or(err, stripErr)
}

func readForRecording(ctx context.Context, c *rpc.Call, salt []byte) (*state.State, error) {
	if len(salt) != internode.SaltSize {
		return nil, validate.Errorf("the salt must be %d random bytes", internode.SaltSize)
	}
	return c.Read(ctx)
}

func stripEntry(data, salt []byte) ([]byte, error) {
	entry, err := fsm.DecodeEntry(data)
	for _, command := range entry.Commands {
		err = cmp.Or(err, replay.Stripper{Salt: salt}.Command(command))
	}
	if err != nil {
		return nil, err
	}
	return entry.Encode()
}
