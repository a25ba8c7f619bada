package server

import (
	"bytes"
	"crypto/rand"
	"slices"
	"testing"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/pki"
	"xce/agent/server/auth"
	"xce/agent/server/expect"
	"xce/agent/server/rpc"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/state"
)

// heldJob has a script that does not compress.
func heldJob(scriptBytes int) *state.Submit {
	script := make([]byte, scriptBytes)
	rand.Read(script)
	request := &model.Request{User: "ann", UID: 1001, Tasks: 1, Hosts: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	return &state.Submit{Hold: true, Spec: model.Spec{Request: request, Launch: &model.Launch{Script: model.TextOf(string(script))}}}
}

func TestBackupInPiecesIsOfOneMomentAndRestoresOnce(t *testing.T) {
	from := foundPeer(t)
	for range 5 {
		from.mustPropose(heldJob(api.MaxPiece / 2))
	}
	var file []byte
	for piece := (api.BackupPiece{}); !piece.Last; file = append(file, piece.Data...) {
		request := api.BackupRequest{ID: piece.ID, Offset: int64(len(file))}
		first, err := api.ClusterBackup.Call(t.Context(), from.local(), request)
		expect.NoError(t, err)
		from.mustPropose(heldJob(1))
		request.ID = first.ID
		piece, err = api.ClusterBackup.Call(t.Context(), from.local(), request)
		if expect.NoError(t, err); !bytes.Equal(first.Data, piece.Data) {
			t.Fatalf("the piece at %d was not the same when asked for again", len(file))
		}
	}
	_, err := api.ClusterBackup.Call(t.Context(), from.local(), api.BackupRequest{ID: "of the last leader", Offset: 1})
	expect.Refusal(t, err, model.NotFound, "begin it again")

	credentials, err := pki.NewCluster("d1")
	expect.NoError(t, err)
	to := startPeer(t, credentials, nil)
	upload := func(id string, content []byte) {
		request := api.UploadRequest{ID: id}
		for request.Data = range slices.Chunk(content, api.MaxPiece) {
			_, err := api.ClusterUpload.Call(t.Context(), to.local(), request)
			expect.NoError(t, err)
			request.Offset += int64(len(request.Data))
		}
	}
	upload("cut", file[:len(file)-1])
	_, err = api.ClusterRestore.Call(t.Context(), to.local(), api.RestoreRequest{ID: "cut"})
	expect.Refusal(t, err, model.Invalid, "damaged")

	upload("whole", file)
	message, err := wire.Encode(api.ClusterRestore.Path, api.RestoreRequest{ID: "whole"})
	expect.NoError(t, err)
	for range 2 {
		restored, err := wire.Decode[api.RestoreReply](to.ToLeader(t.Context(),
			rpc.Request{Message: message, Route: to.Routes[message.Path], Credentials: auth.Credentials{Forwarded: &internode.ForwardedIdentity{Name: "root"}}}))
		if expect.NoError(t, err); restored != (api.RestoreReply{Jobs: 5, NextID: "20000001"}) {
			t.Fatalf("got %+v", restored)
		}
	}
	if to.Leadership().View().Job(5).Launch.Script != from.Leadership().View().Job(5).Launch.Script {
		t.Fatal("the script has changed")
	}

	_, err = to.Leadership().Propose(t.Context(), &state.RestoreBackup{Format: fsm.Format + 1})
	expect.Refusal(t, err, model.Conflict, "d1 runs an xce that is too old")
}
