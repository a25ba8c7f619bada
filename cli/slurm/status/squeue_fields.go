package status

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// jobFields has those with codes in the order of %all.
func (s *session) jobFields(formatMemory func(int64) string) []field[*job] {
	always := constant[*job]
	label := func(key string) func(*job) string { return func(j *job) string { return cmp.Or(j.Labels[key], null) } }
	return []field[*job]{
		{'a', "account", "ACCOUNT", (*job).account},
		{'b', "tres-per-node gres", "TRES_PER_NODE", func(j *job) string { return cmp.Or(j.gres(), "N/A") }},
		{'c', "mincpus", "MIN_CPUS", func(j *job) string { return number(j.Slots) }},
		{'d', "mintmpdisk", "MIN_TMP_DISK", always("0")},
		{'e', "endtime", "END_TIME", func(j *job) string { return s.formatTime(j.end(s.now), ifElse(j.start(s.now) == nil, "N/A", "NONE")) }},
		{'f', "feature", "FEATURES", func(j *job) string { return cmp.Or(features(j.Require, "&"), null) }},
		{'g', "groupname", "GROUP", func(j *job) string { return s.groupName(j.GID) }},
		{'h', "oversubscribe", "OVER_SUBSCRIBE", (*job).overSubscribe},
		{'i', "jobarrayid", "JOBID", func(j *job) string { return j.ID }},
		{'j', "name", "NAME", func(j *job) string { return j.Name }},
		{'k', "comment", "COMMENT", label("comment")},
		{'l', "timelimit", "TIME_LIMIT", func(j *job) string { return limitOr(j.TimeLimit, shortDuration, "UNLIMITED") }},
		{'m', "minmemory", "MIN_MEMORY", func(j *job) string { return formatMemory(j.minMemory()) }},
		{'n', "reqnodes", "REQ_NODES", func(j *job) string { return hostList(j.On) }},
		{'o', "command", "COMMAND", (*job).command},
		{'p', "priority", "PRIORITY", func(j *job) string { return fmt.Sprintf("%.14f", float64(j.priority())/math.MaxUint32) }},
		{'q', "qos", "QOS", (*job).qos},
		{'r', "reason", "REASON", func(j *job) string { return j.reason }},
		{'t', "statecompact", "ST", func(j *job) string { return j.state.code() }},
		{'u', "username", "USER", func(j *job) string { return j.User }},
		{'v', "reservation", "RESERVATION", always(null)},
		{'w', "wckey", "WCKEY", label("wckey")},
		{'x', "excnodes", "EXC_NODES", func(j *job) string { return hostList(j.Avoid) }},
		{'y', "nice", "NICE", func(j *job) string { return number(j.nice()) }},
		{'z', "sct", "S:C:T", always("*:*:*")},
		{'A', "jobid", "JOBID", (*job).rawID},
		{'B', "batchhost", "EXEC_HOST", func(j *job) string { return cmp.Or(j.batchHost(), "n/a") }},
		{'C', "numcpus", "CPUS", func(j *job) string { return number(j.cpus()) }},
		{'D', "numnodes", "NODES", func(j *job) string { return number(j.nodes()) }},
		{'E', "dependency", "DEPENDENCY", (*job).dependency},
		{'F', "arrayjobid", "ARRAY_JOB_ID", func(j *job) string { return j.base }},
		{'G', "groupid", "GROUP", func(j *job) string { return number(j.GID) }},
		{'H', "sockets", "SOCKETS_PER_NODE", always("*")},
		{'I', "cores", "CORES_PER_SOCKET", always("*")},
		{'J', "threads", "THREADS_PER_CORE", always("*")},
		{'K', "arraytaskid", "ARRAY_TASK_ID", func(j *job) string { return cmp.Or(j.indexes, "N/A") }},
		{'L', "timeleft", "TIME_LEFT", func(j *job) string { return limitOr(j.timeLeft(), shortDuration, "UNLIMITED") }},
		{'M', "timeused", "TIME", func(j *job) string { return shortDuration(j.RunTime) }},
		{'N', "nodelist", "NODELIST", func(j *job) string { return hostList(j.Hosts) }},
		{'O', "contiguous", "CONTIGUOUS", always("0")},
		{'P', "partition", "PARTITION", func(j *job) string { return j.Queue }},
		{'Q', "prioritylong", "PRIORITY", func(j *job) string { return number(j.priority()) }},
		{'R', "reasonlist", "NODELIST(REASON)", (*job).hostsOrReason},
		{'S', "starttime", "START_TIME", func(j *job) string { return s.formatTime(j.start(s.now), "N/A") }},
		{'T', "state", "STATE", func(j *job) string { return string(j.state) }},
		{'U', "userid", "UID", func(j *job) string { return number(j.UID) }},
		{'V', "submittime", "SUBMIT_TIME", func(j *job) string { return s.formatTime(&j.SubmitTime, "N/A") }},
		{'W', "licenses", "LICENSES", func(j *job) string { return cmp.Or(j.licences(), null) }},
		{'X', "corespec", "CORE_SPEC", always("N/A")},
		{'Y', "schednodes", "SCHEDNODES", always(null)},
		{'Z', "workdir", "WORK_DIR", func(j *job) string { return cmp.Or(j.Dir, null) }},
		{0, "batchflag", "BATCH_FLAG", func(j *job) string { return bit(j.submitCommand() == "sbatch") }},
		{0, "cluster", "CLUSTER", always(option.Cluster)},
		{0, "cpus-per-task cpuspertask", "CPUS_PER_TASK", func(j *job) string { return number(j.Slots) }},
		{0, "derivedec", "DERIVED_EC", func(j *job) string { return number(j.derivedExit().waitStatus()) }},
		{0, "eligibletime", "ELIGIBLE_TIME", func(j *job) string { return s.formatTime(j.eligible(), "N/A") }},
		{0, "exit_code", "EXIT_CODE", func(j *job) string { return number(j.exit().waitStatus()) }},
		{0, "numtasks", "TASKS", func(j *job) string { return number(j.Tasks) }},
		{0, "pendingtime", "PENDING_TIME", func(j *job) string {
			return number(int64(cmp.Or(j.StartTime, j.EndTime, &s.now).Sub(j.SubmitTime).Seconds()))
		}},
		{0, "requeue", "REQUEUE", func(j *job) string { return bit(j.Rerunnable) }},
		{0, "restartcnt", "RESTART_COUNT", func(j *job) string { return number(j.restarts()) }},
		{0, "stderr", "STDERR", func(j *job) string { return j.path(j.Error) }},
		{0, "stdin", "STDIN", always("/dev/null")},
		{0, "stdout", "STDOUT", func(j *job) string { return j.path(j.Output) }},
		{0, "tres-per-job", "TRES_PER_JOB", func(j *job) string { return cmp.Or(j.gpusPerJob(), "N/A") }},
		{0, "tres-per-task", "TRES_PER_TASK", func(j *job) string { return cmp.Or(j.gpusPerTask(), "N/A") }},
		{0, "tres-alloc tres", "TRES_ALLOC", func(j *job) string { return strings.Join(j.tres(j.cpus(), formatMemory), ",") }},
	}
}

func bit(set bool) string { return ifElse(set, "1", "0") }

func (j *job) overSubscribe() string { return ifElse(j.Exclusive, "NO", "OK") }

func (j *job) hostsOrReason() string {
	if j.state == pending || j.state == failed || j.state == timedOut || j.state == outOfMemory {
		return "(" + j.reason + ")"
	}
	return hostList(j.Hosts)
}

// jobRank gives sort keys for the fields whose text is no guide to their order.
func (s *session) jobRank(code byte) func(*job) string {
	seconds := func(span api.Seconds) string { return number(int64(span)) }
	const last = "~"
	switch code {
	case 'p', 'Q':
		return func(j *job) string { return number(ifElse(j.priority() == 0, 0, j.Priority+model.MaxPriority+1)) }
	case 'M':
		return func(j *job) string { return seconds(j.RunTime) }
	case 'l':
		return func(j *job) string { return limitOr(j.TimeLimit, seconds, last) }
	case 'L':
		return func(j *job) string { return limitOr(j.timeLeft(), seconds, last) }
	case 'm':
		return func(j *job) string { return number(j.minMemory()) }
	case 'V':
		return func(j *job) string { return number(j.SubmitTime.UnixNano()) }
	case 'S', 'e':
		return func(j *job) string {
			if at := ifElse(code == 'S', j.start, j.end)(s.now); at != nil {
				return number(at.Unix())
			}
			return last
		}
	}
	return nil
}

func (s *session) stepFields() []field[record] {
	return []field[record]{
		{'A', "numtasks", "TASKS", func(r record) string { return number(r.step.Tasks) }},
		{'i', "stepid", "STEPID", record.id},
		{'j', "stepname name", "NAME", record.name},
		{'l', "timelimit", "TIME_LIMIT", constant[record]("UNLIMITED")},
		{'M', "timeused", "TIME", func(r record) string { return shortDuration(r.elapsed(s.now)) }},
		{'N', "nodelist nodes", "NODELIST", func(r record) string { return hostList(r.step.Hosts) }},
		{'P', "partition", "PARTITION", func(r record) string { return r.Queue }},
		{'S', "starttime", "START_TIME", func(r record) string { return s.formatTime(&r.step.StartTime, "N/A") }},
		{'u', "username", "USER", func(r record) string { return r.User }},
		{'U', "userid", "UID", func(r record) string { return number(r.UID) }},
		{0, "jobid", "JOBID", func(r record) string { return r.rawID() }},
		{0, "numcpus", "CPUS", func(r record) string { return number(r.step.cpus) }},
		{0, "stepstate", "STATE", func(r record) string { return string(r.step.state) }},
	}
}
