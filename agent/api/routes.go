package api

import "encoding/json"

// Routes for jobs.
var (
	// JobSubmit submits a job, an array, or many jobs that are alike.
	JobSubmit = Endpoint[SubmitRequest, SubmitReply]{"/v1/job/submit", Changes}
	// JobList returns a page of jobs, in order of id.
	JobList = Endpoint[ListRequest, ListReply]{"/v1/job/list", Reads}
	// JobShow describes a job, an array or an element.
	JobShow = Endpoint[JobRequest, Job]{"/v1/job/show", Reads}
	// JobWhy says why a job waits.
	JobWhy = Endpoint[JobRequest, Why]{"/v1/job/why", Reads}
	// JobWait waits for jobs to end; ask again until they are finished.
	JobWait = Endpoint[WaitRequest, Progress]{"/v1/job/wait", Waits}
	// JobControl kills, stops, resumes, holds, releases, requeues or signals jobs.
	JobControl = Endpoint[ControlRequest, ControlReply]{"/v1/job/control", Changes}
	// JobModify changes a waiting job, or a running one's time limit.
	JobModify = Endpoint[ModifyRequest, ModifyReply]{"/v1/job/modify", Changes}
	// JobLogs reads a piece of a job's output.
	JobLogs = Endpoint[LogsRequest, LogsReply]{"/v1/job/logs", Waits}
)

// Routes for the tasks within a running job.
var (
	// StepStart starts further tasks within a running job.
	StepStart = Endpoint[StepStartRequest, StepID]{"/v1/step/start", Changes}
	// StepWait waits for a step to be placed, or to end.
	StepWait = Endpoint[StepWaitRequest, StepStatus]{"/v1/step/wait", Waits}
	// StepKill ends a step's tasks, or signals them.
	StepKill = Endpoint[StepID, None]{"/v1/step/kill", Changes}
	// StepKillWith is StepKill's route with its full request. StepKill keeps its original request type, so that programs still compile.
	StepKillWith = Endpoint[StepKillRequest, None](StepKill)
	// TaskRead reads an attached task's output.
	TaskRead = Endpoint[ReadRequest, ReadReply]{"/v1/task/read", Waits}
	// TaskWrite gives input to an attached task.
	TaskWrite = Endpoint[WriteRequest, WriteReply]{"/v1/task/write", Waits}
)

// Routes for the cluster and its workers.
var (
	// ClusterStatus names the leader and the controllers.
	ClusterStatus = Endpoint[None, Cluster]{"/v1/cluster/status", Reads}
	// ClusterHistory says how busy the cluster has been.
	ClusterHistory = Endpoint[HistoryRequest, History]{"/v1/cluster/history", Reads}
	// ClusterCA returns the certificate with which to verify a controller.
	ClusterCA = Endpoint[None, Authority]{"/v1/cluster/ca", Reads}
	// ClusterJoin moves the agent into another cluster; only on its socket.
	ClusterJoin = Endpoint[JoinRequest, Membership]{"/v1/cluster/join", Changes}
	// ClusterLeave makes the agent a cluster of one; only on its socket.
	ClusterLeave = Endpoint[LeaveRequest, None]{"/v1/cluster/leave", Changes}
	// ClusterRemove takes a node out of the cluster.
	ClusterRemove = Endpoint[RemoveRequest, None]{"/v1/cluster/remove", Changes}
	// ClusterCheck examines every node. It may take a minute or two.
	ClusterCheck = Endpoint[None, Checkup]{"/v1/cluster/check", Reads}
	// ClusterBackup returns the next piece of a backup.
	ClusterBackup = Endpoint[BackupRequest, BackupPiece]{"/v1/cluster/backup", Reads}
	// ClusterUpload stores the next piece of a backup that is to be restored. A repeat stores nothing.
	ClusterUpload = Endpoint[UploadRequest, None]{"/v1/cluster/upload", Reads}
	// ClusterRestore restores the backup that has been uploaded.
	ClusterRestore = Endpoint[RestoreRequest, RestoreReply]{"/v1/cluster/restore", Changes}
	// WorkerList describes every worker.
	WorkerList = Endpoint[None, []Worker]{"/v1/worker/list", Reads}
	// WorkerShow describes one worker.
	WorkerShow = Endpoint[NameRequest, Worker]{"/v1/worker/show", Reads}
	// WorkerDrain stops placements on a worker.
	WorkerDrain = Endpoint[DrainRequest, None]{"/v1/worker/drain", Changes}
	// WorkerResume undoes a drain.
	WorkerResume = Endpoint[NameRequest, None]{"/v1/worker/resume", Changes}
)

// Routes for policy.
var (
	// ConfigApply replaces the sections of the policy that the files hold.
	ConfigApply = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/apply", Changes}
	// ConfigCheck says what applying the files would change.
	ConfigCheck = Endpoint[ConfigRequest, ConfigReply]{"/v1/config/check", Reads}
	// ConfigShow returns the policy in force.
	ConfigShow = Endpoint[None, Config]{"/v1/config/show", Reads}
	// QueueList describes every queue.
	QueueList = Endpoint[None, []Queue]{"/v1/queue/list", Reads}
	// QueueShow describes one queue.
	QueueShow = Endpoint[NameRequest, Queue]{"/v1/queue/show", Reads}
	// QueueOpen lets a queue take and start jobs.
	QueueOpen = Endpoint[NameRequest, None]{"/v1/queue/open", Changes}
	// QueueClose keeps a queue from taking and starting jobs.
	QueueClose = Endpoint[NameRequest, None]{"/v1/queue/close", Changes}
	// LimitList describes every limit.
	LimitList = Endpoint[None, []Limit]{"/v1/limit/list", Reads}
	// LimitShow describes one limit.
	LimitShow = Endpoint[NameRequest, Limit]{"/v1/limit/show", Reads}
	// ShareList gives the fair share of each project and user.
	ShareList = Endpoint[None, []FairShare]{"/v1/share/list", Reads}
	// UsageReport totals the resource hours that were allocated to jobs.
	UsageReport = Endpoint[UsageRequest, []Usage]{"/v1/usage", Reads}
)

// Routes for callers and their credentials.
var (
	// TokenCreate makes a token for nodes, or a client's credential.
	TokenCreate = Endpoint[TokenRequest, Token]{"/v1/token/create", Changes}
	// TokenList describes the valid tokens: all of them to an admin, and their own to anyone else.
	TokenList = Endpoint[TokenListRequest, []TokenInfo]{"/v1/token/list", Reads}
	// TokenRevoke ends one token, or all of a user's.
	TokenRevoke = Endpoint[RevokeRequest, RevokeReply]{"/v1/token/revoke", Changes}
	// UILink makes a link that signs the caller in to a dashboard.
	UILink = Endpoint[LinkRequest, SignInLink]{"/v1/ui/link", Reads}
	// WhoAmI says who the leader takes the caller to be.
	WhoAmI = Endpoint[None, User]{"/v1/whoami", Reads}
)

// Routes for what has happened, and for these routes themselves.
var (
	// EventList returns a page of events. Give its cursor as the next request's from,
	// through any node, and each event comes once and in order. Events that are no
	// longer kept are refused with the kind "expired", never skipped.
	EventList = Endpoint[EventsRequest, EventsReply]{"/v1/events", Waits}
	// AuditList returns the audit trail, oldest first.
	AuditList = Endpoint[AuditRequest, []AuditEntry]{"/v1/audit", Reads}
	// OpenAPI returns the description of these routes.
	OpenAPI = Endpoint[None, json.RawMessage]{"/v1/openapi.json", Reads}
)
