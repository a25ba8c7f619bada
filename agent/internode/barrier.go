package internode

import (
	"xce/agent/api"
	"xce/fsm/model"
)

// The ranks of an MPI world meet at barriers. Each host calls the leader for all of its own, and the
// leader passes that on to the step's first host, whose supervisor gathers them. Nothing is logged.
var (
	StepBarrier = api.Endpoint[BarrierRequest, BarrierReply]{Path: "/node/v1/barrier", Effect: api.Waits}
	HostBarrier = api.Endpoint[HostBarrierRequest, BarrierReply]{Path: "/node/v1/meet", Effect: api.Waits}
)

// BarrierRequest waits, for at most MaxHold, until all hosts have reached a barrier. It may be repeated.
type BarrierRequest struct {
	Run   model.RunID
	Step  uint32
	Round uint32
	Puts  []byte
	// Partial says that only some of the host's ranks are there. It asks only whether the others can still come.
	Partial bool
}

// HostBarrierRequest is a BarrierRequest with what the leader knows of its caller.
type HostBarrierRequest struct {
	BarrierRequest
	Host        int32 // its place in the allocation
	Ranks, Size int32 // on that host, and on all
	NoWait      bool
}

// BarrierReply is empty if the wait goes on.
type BarrierReply struct {
	Passed  bool
	Puts    []byte // of all hosts
	Failure string // why it never will be passed
}
