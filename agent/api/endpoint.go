// Package api is the wire: every route with its request and reply, and the
// client that calls them.
//
// A route takes one POST, in JSON or CBOR, and answers in kind. A refusal is a
// model.Error. The client speaks CBOR, which carries any bytes unchanged.
package api

// Endpoint is a route with the types of its request and reply.
type Endpoint[Request, Reply any] struct {
	Path   string
	Effect Effect
}

// Effect says what a call does, and so what it means to get no answer.
type Effect uint8

// The effects.
const (
	Reads   Effect = iota // it can be repeated freely
	Waits                 // the same, and the server may hold it for MaxHold
	Changes               // it acts once for each request id
)

// None is an empty request or reply.
type None struct{}

// Routes for jobs.
var (
	JobSubmit  = Endpoint[SubmitRequest, SubmitReply]{"/v1/job/submit", Changes}
	JobList    = Endpoint[ListRequest, ListReply]{"/v1/job/list", Reads}
	JobShow    = Endpoint[JobRequest, Job]{"/v1/job/show", Reads}
	JobWhy     = Endpoint[JobRequest, Why]{"/v1/job/why", Reads}
	JobWait    = Endpoint[WaitRequest, Progress]{"/v1/job/wait", Waits}
	JobControl = Endpoint[ControlRequest, ControlReply]{"/v1/job/control", Changes}
	JobModify  = Endpoint[ModifyRequest, ModifyReply]{"/v1/job/modify", Changes}
	JobLogs    = Endpoint[LogsRequest, LogsReply]{"/v1/job/logs", Waits}
	StepStart  = Endpoint[ExecRequest, StepID]{"/v1/step/start", Changes}
	StepWait   = Endpoint[StepWaitRequest, StepStatus]{"/v1/step/wait", Waits}
	StepKill   = Endpoint[StepID, None]{"/v1/step/kill", Changes}
	TaskRead   = Endpoint[ReadRequest, Output]{"/v1/task/read", Waits}
	TaskWrite  = Endpoint[WriteRequest, Written]{"/v1/task/write", Waits}
)

// Routes for the cluster and its workers.
var (
	ClusterStatus = Endpoint[None, Cluster]{"/v1/cluster/status", Reads}
	ClusterJoin   = Endpoint[JoinRequest, Membership]{"/v1/cluster/join", Changes}
	ClusterLeave  = Endpoint[LeaveRequest, None]{"/v1/cluster/leave", Changes}
	ClusterRemove = Endpoint[RemoveRequest, None]{"/v1/cluster/remove", Changes}
	TokenCreate   = Endpoint[TokenRequest, Token]{"/v1/token/create", Changes}
	WorkerList    = Endpoint[None, []Worker]{"/v1/worker/list", Reads}
	WorkerShow    = Endpoint[NameRequest, Worker]{"/v1/worker/show", Reads}
	WorkerDrain   = Endpoint[DrainRequest, None]{"/v1/worker/drain", Changes}
	WorkerResume  = Endpoint[NameRequest, None]{"/v1/worker/resume", Changes}
)

// Routes for policy.
var (
	ConfigApply = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/apply", Changes}
	ConfigCheck = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/check", Reads}
	ConfigShow  = Endpoint[None, Config]{"/v1/config/show", Reads}
	QueueList   = Endpoint[None, []Queue]{"/v1/queue/list", Reads}
	QueueShow   = Endpoint[NameRequest, Queue]{"/v1/queue/show", Reads}
	QueueOpen   = Endpoint[NameRequest, None]{"/v1/queue/open", Changes}
	QueueClose  = Endpoint[NameRequest, None]{"/v1/queue/close", Changes}
	LimitList   = Endpoint[None, []Limit]{"/v1/limit/list", Reads}
	LimitShow   = Endpoint[NameRequest, Limit]{"/v1/limit/show", Reads}
	UsageReport = Endpoint[UsageRequest, []Usage]{"/v1/usage", Reads}
)

// NameRequest names a worker, queue or limit.
type NameRequest struct {
	Name string `json:"name"`
}
