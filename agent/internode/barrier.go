package internode

import (
	"xce/agent/api"
	"xce/fsm/model"
)

// Routes for MPI barriers. Each host calls the leader on behalf of all its ranks, and the leader forwards the call to
// the step's first host, whose supervisor collects the arrivals. Nothing goes into the Raft log.
var (
	StepBarrier = api.Endpoint[BarrierRequest, BarrierReply]{Path: "/node/v1/barrier", Effect: api.Waits}
	HostBarrier = api.Endpoint[HostBarrierRequest, BarrierReply]{Path: "/node/v1/meet", Effect: api.Waits}
)

// BarrierRequest waits, for at most MaxHold, until all hosts have reached a barrier. It may be repeated.
type BarrierRequest struct {
	Run   model.RunID
	Step  uint32
	Round uint32
	Puts  []byte // the PMI keys and values that this host's ranks have put
	// Partial says that only some of the host's ranks have arrived. The call then passes no barrier: it only fails if a rank of the step
	// has ended, and so can never arrive.
	Partial bool
}

// HostBarrierRequest is a BarrierRequest with what the leader knows of its caller.
type HostBarrierRequest struct {
	BarrierRequest
	Host        int32 // the caller's index in the allocation
	Ranks, Size int32 // the number of ranks on that host, and on all hosts
	NoWait      bool  // answer at once, even if the barrier has not been passed
}

// BarrierReply is empty if the barrier is still waiting for hosts.
type BarrierReply struct {
	Passed  bool
	Puts    []byte // of all hosts
	Failure string // why the barrier can never be passed
}
