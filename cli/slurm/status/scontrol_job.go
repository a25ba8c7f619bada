package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

// named returns the query for one job or, if id is empty, for all.
func (c *scontrol) named(id string) (*query, error) {
	q := &query{finished: true}
	if q.onlyRecent(c.now); id != "" && q.addIDs([]string{id}) != nil {
		return nil, bareError("scontrol_print_job error: Invalid job id specified")
	}
	return q, nil
}

func (c *scontrol) showJobs(id string) error {
	q, err := c.named(id)
	if err != nil {
		return err
	}
	var records []string
	grouper := arrayGrouper{query: q, visit: func(j *job) {
		// An array's last element asks by the array's id, and finds itself first.
		records = slices.Insert(records, ifElse(j.isLast() && q.named[j.base], 0, len(records)), c.jobRecord(j))
	}}
	err = c.eachJob(q, func(j *job) {
		if id != "" && j.state == pending && j.indexes == "" && j.eligible() != nil {
			_ = c.loadExpectedStart(j) // the expected start is optional
		}
		grouper.add(j)
	})
	grouper.flush()
	for _, record := range records {
		c.println(record)
	}
	if err != nil || len(records) > 0 {
		return err
	}
	if id == "" {
		c.none("jobs")
		return nil
	}
	if known, err := c.isKnown(q.ids[0]); !known {
		return cmp.Or(err, error(invalidJobID))
	}
	return c.notFound("Job", id)
}

func (c *scontrol) jobRecord(j *job) string {
	identity := pairs("JobId", j.rawID())
	if j.indexes != "" {
		identity += " " + pairs("ArrayJobId", j.base, "ArrayTaskId", j.indexes) + ifElse(j.Throttle > 0, " "+pairs("ArrayTaskThrottle", j.Throttle), "")
	}
	eligible := c.formatTime(j.eligible(), "Unknown")
	lines := []string{
		identity + " " + pairs("JobName", j.Name),
		fmt.Sprintf("UserId=%s(%d) GroupId=%s(%d) MCS_label=N/A", j.User, j.UID, c.groupName(j.GID), j.GID),
		pairs("Priority", j.priority(), "Nice", j.nice(), "Account", j.account(), "QOS", j.qos()) + ifSet(" WCKey", j.Labels["wckey"]),
		pairs("JobState", j.state, "Reason", j.reason, "Dependency", j.dependency()),
		pairs("Requeue", bit(j.Rerunnable), "Restarts", j.restarts(), "BatchFlag", bit(j.submitCommand() == "sbatch"), "Reboot", 0, "ExitCode", j.exit()),
		ifElse(c.details, pairs("DerivedExitCode", j.derivedExit()), ""),
		pairs("RunTime", formatDuration(j.RunTime), "TimeLimit", limitOr(j.TimeLimit, formatDuration, "UNLIMITED"), "TimeMin", "N/A"),
		pairs("SubmitTime", c.formatTime(&j.SubmitTime, ""), "EligibleTime", eligible),
		pairs("AccrueTime", eligible),
		pairs("StartTime", c.formatTime(j.start(c.now), "Unknown"), "EndTime", c.formatTime(j.end(c.now), "Unknown"), "Deadline", "N/A"),
		pairs("Partition", j.Queue),
		pairs("ReqNodeList", cmp.Or(hostList(j.On), null), "ExcNodeList", cmp.Or(hostList(j.Avoid), null)),
		pairs("NodeList", hostList(j.Hosts)),
		ifSet("BatchHost", j.batchHost()),
		pairs("NumNodes", j.nodes(), "NumCPUs", j.cpus(), "NumTasks", j.Tasks, "CPUs/Task", j.Slots, "ReqB:S:C:T", "0:0:*:*"),
		pairs("TRES", strings.Join(j.tres(j.cpus(), memory), ",")),
	}
	for _, share := range ifElse(c.details, j.Allocation, nil) {
		var devices []string
		for _, name := range j.resources(false) {
			indexes := strings.Join(share.Devices[name], ",")
			devices = append(devices, name+":"+number(share.Resources[name])+ifElse(indexes == "", "", "(IDX:"+indexes+")"))
		}
		lines = append(lines, "  "+pairs("Nodes", share.Host, "Mem", share.Resources[model.Mem]/megabyte, "GRES", strings.Join(devices, ",")))
	}
	return c.record(append(lines,
		pairs("MinCPUsNode", j.Slots, ifElse(j.MemPerSlot, "MinMemoryCPU", "MinMemoryNode"), memory(j.minMemory()), "MinTmpDiskNode", 0),
		pairs("Features", cmp.Or(features(j.Require, "&"), null), "DelayBoot", "00:00:00"),
		pairs("OverSubscribe", j.overSubscribe(), "Contiguous", 0, "Licenses", cmp.Or(j.licences(), null), "Network", null),
		pairs("Command", j.command()),
		pairs("WorkDir", cmp.Or(j.Dir, null)),
		ifSet("SystemComment", j.systemComment()),
		ifSet("Comment", j.Labels["comment"]),
		ifSet("StdErr", j.path(j.Error)),
		ifElse(j.Attached, "", "StdIn=/dev/null"),
		ifSet("StdOut", j.path(j.Output)),
		ifSet("TresPerJob", j.gpusPerJob()),
		ifSet("TresPerNode", j.gres()),
		ifSet("TresPerTask", j.gpusPerTask()),
		ifSet("MailUser", j.Labels["mail-user"]),
		ifSet("MailType", j.Labels["mail-type"]),
	)...)
}

func ifSet(key, value string) string { return ifElse(value == "", "", key+"="+value) }

func (c *scontrol) showSteps(id string) error {
	q, err := c.named(id)
	if err != nil {
		return err
	}
	found := false
	q.inStates = []api.State{model.Runs, model.Susp}
	err = c.eachJob(q, func(j *job) {
		for _, st := range j.steps() {
			if st.EndTime == nil && matchesFilter(q.stepsOf(j), st.id) {
				found = true
				c.writeRecord(
					pairs("StepId", record{j, st}.id(), "UserId", j.UID, "StartTime", c.formatTime(&st.StartTime, ""), "TimeLimit", "UNLIMITED"),
					pairs("State", st.state, "Partition", j.Queue, "NodeList", hostList(st.Hosts)),
					pairs("Nodes", len(st.Hosts), "CPUs", st.cpus, "Tasks", st.Tasks, "Name", st.Name, "Network", null))
			}
		}
	})
	switch {
	case err != nil || found:
		return err
	case id != "":
		return c.notFound("Job step", id)
	}
	c.none("job steps")
	return nil
}
