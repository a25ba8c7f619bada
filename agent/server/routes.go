package server

import (
	"xce/agent/api"
	"xce/agent/describe"
	"xce/agent/internode"
)

// table lists every route, and is the one place that says who may call it. A
// handler may only narrow that, by what the request names: a job is for its
// owner, a token for its user, and a worker for its own root.
func (s *Server) table() []route {
	return []route{
		serve(api.JobSubmit, users, submitJob),
		serve(api.JobModify, users, modifyJob),
		serve(api.JobControl, users|browsers, controlJobs),
		serve(api.JobLogs, users|browsers, s.readLogs),
		serve(api.JobList, anyone|browsers, aboutJobs((*describe.Jobs).List)),
		serve(api.JobShow, anyone|browsers, aboutJob((*describe.Jobs).Show)),
		serve(api.JobWhy, anyone|browsers, aboutJob((*describe.Jobs).Why)),
		serve(api.JobWait, anyone|browsers, s.waitForJobs),

		// A running job may always start tasks of its own, and on a worker a job of
		// root's cannot be told from root.
		serve(api.StepStart, anyone, startStep, slow),
		serve(api.StepKill, anyone, killStep),
		serve(api.StepWait, anyone, s.waitForStep, unmetered),
		serve(api.TaskRead, anyone, s.readTask, unmetered, postOnly),
		serve(api.TaskWrite, anyone, s.writeTask, unmetered, postOnly),

		serve(api.WorkerList, anyone|browsers, reading(listWorkers)),
		serve(api.WorkerShow, anyone|browsers, reading(showWorker)),
		serve(api.WorkerDrain, admins|agentOwners, drainWorker),
		serve(api.WorkerResume, admins|agentOwners, resumeWorker),

		serve(api.ConfigShow, anyone, listing(showConfig)),
		serve(api.ConfigCheck, anyone, checkConfig),
		serve(api.ConfigApply, admins, applyConfig),
		serve(api.QueueList, anyone|browsers, listing(describe.Queues)),
		serve(api.QueueShow, anyone|browsers, showing(describe.Queue)),
		serve(api.QueueOpen, admins, openQueue),
		serve(api.QueueClose, admins, closeQueue),
		serve(api.LimitList, anyone|browsers, listing(describe.Limits)),
		serve(api.LimitShow, anyone|browsers, showing(describe.Limit)),
		serve(api.ShareList, anyone|browsers, reading(listShares)),
		serve(api.UsageReport, anyone|browsers, reading(reportUsage)),

		serve(api.ClusterStatus, anyone|browsers, s.clusterStatus),
		serve(api.ClusterHistory, anyone|browsers, plain(s.readHistory)),
		serve(api.ClusterCA, anyone, plain(s.showAuthority)),
		serve(api.ClusterJoin, agentOwners, leftToTheSocket[api.JoinRequest, api.Membership]),
		serve(api.ClusterLeave, agentOwners, leftToTheSocket[api.LeaveRequest, api.None]),
		serve(api.ClusterRemove, admins, s.removeNode),
		serve(api.ClusterCheck, admins, s.checkCluster, slow),
		serve(api.ClusterBackup, admins, s.backups.next, postOnly),
		serve(api.ClusterUpload, admins, uploadBackup),
		serve(api.ClusterRestore, admins, s.restoreBackup),

		// A token that could make its successor would never expire, and a worker
		// could revoke an admin's tokens by vouching for that admin.
		serve(api.TokenCreate, admins|localUsers, s.createToken),
		serve(api.TokenList, admins|localUsers|clients, reading(listTokens)),
		serve(api.TokenRevoke, admins|localUsers|clients, s.revokeTokens),
		serve(api.UILink, anyone, s.findLink, slow, postOnly),
		serve(api.WhoAmI, anyone|browsers, showCaller),

		serve(api.EventList, anyone, s.listEvents),
		serve(api.AuditList, admins, reading(listAudit)),
		serve(api.OpenAPI, anyone, plain(showOpenAPI)),
		serve(internode.RecordStart, admins, s.recordStart),
		serve(internode.RecordLog, admins, s.recordLog),

		serve(internode.NodeAdmit, joiners, s.admit),
		serve(internode.NodeAnnounce, members|lapsedMembers, s.announce),
		serve(internode.NodeRenew, members|lapsedMembers, s.renew),
		serve(internode.NodeLeave, members, s.removeCaller),
		serve(internode.NodePing, members, s.answerPing),
		serve(internode.WorkerSync, members, s.syncWorker),
		serve(internode.StepBarrier, members, s.awaitBarrier),

		serve(internode.NodeProbe, controllers, plain(s.answerProbe)),
		serve(internode.HostRead, controllers, plain(s.readStream)),
		serve(internode.HostWrite, controllers, plain(s.writeStream)),
		serve(internode.HostMeet, controllers, plain(s.meet)),
		serve(internode.HostFile, controllers, plain(readFile)),
		serve(internode.HostLink, controllers, plain(s.makeLink)),
		serve(internode.HostVitals, controllers, plain(s.vitals)),
		serve(internode.HostCopy, controllers, plain(s.sumUpCopy)),
	}
}
