// Package api is the wire: every route with its request and reply, and the
// client that calls them.
//
// A route takes one POST, in JSON or CBOR, and answers in kind. A refusal is a
// model.Error. The client speaks CBOR, which carries any bytes unchanged.
package api

// Endpoint is a route with the types of its request and reply.
type Endpoint[Request, Reply any] struct{ Path string }

// None is an empty request or reply.
type None struct{}

// Routes for jobs.
var (
	JobSubmit  = Endpoint[SubmitRequest, SubmitReply]{"/v1/job/submit"}
	JobList    = Endpoint[ListRequest, ListReply]{"/v1/job/list"}
	JobShow    = Endpoint[JobRequest, Job]{"/v1/job/show"}
	JobWhy     = Endpoint[JobRequest, Why]{"/v1/job/why"}
	JobWait    = Endpoint[WaitRequest, Progress]{"/v1/job/wait"}
	JobControl = Endpoint[ControlRequest, ControlReply]{"/v1/job/control"}
	JobModify  = Endpoint[ModifyRequest, ModifyReply]{"/v1/job/modify"}
	JobLogs    = Endpoint[LogsRequest, LogsReply]{"/v1/job/logs"}
	StepStart  = Endpoint[ExecRequest, StepID]{"/v1/step/start"}
	StepWait   = Endpoint[StepWaitRequest, StepStatus]{"/v1/step/wait"}
	StepKill   = Endpoint[StepID, None]{"/v1/step/kill"}
	TaskRead   = Endpoint[ReadRequest, Output]{"/v1/task/read"}
	TaskWrite  = Endpoint[WriteRequest, Written]{"/v1/task/write"}
)

// Routes for the cluster and its workers.
var (
	ClusterStatus = Endpoint[None, Cluster]{"/v1/cluster/status"}
	ClusterJoin   = Endpoint[JoinRequest, Membership]{"/v1/cluster/join"}
	ClusterLeave  = Endpoint[LeaveRequest, None]{"/v1/cluster/leave"}
	ClusterRemove = Endpoint[RemoveRequest, None]{"/v1/cluster/remove"}
	TokenCreate   = Endpoint[TokenRequest, Token]{"/v1/token/create"}
	WorkerList    = Endpoint[None, []Worker]{"/v1/worker/list"}
	WorkerShow    = Endpoint[NameRequest, Worker]{"/v1/worker/show"}
	WorkerDrain   = Endpoint[DrainRequest, None]{"/v1/worker/drain"}
	WorkerResume  = Endpoint[NameRequest, None]{"/v1/worker/resume"}
)

// Routes for policy.
var (
	ConfigApply = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/apply"}
	ConfigCheck = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/check"}
	ConfigShow  = Endpoint[None, Config]{"/v1/config/show"}
	QueueList   = Endpoint[None, []Queue]{"/v1/queue/list"}
	QueueShow   = Endpoint[NameRequest, Queue]{"/v1/queue/show"}
	QueueOpen   = Endpoint[NameRequest, None]{"/v1/queue/open"}
	QueueClose  = Endpoint[NameRequest, None]{"/v1/queue/close"}
	LimitList   = Endpoint[None, []Limit]{"/v1/limit/list"}
	LimitShow   = Endpoint[NameRequest, Limit]{"/v1/limit/show"}
	UsageReport = Endpoint[UsageRequest, []Usage]{"/v1/usage"}
)

// NameRequest names a worker, queue or limit.
type NameRequest struct {
	Name string `json:"name"`
}
