package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/agent/internode"
	"xce/agent/wire"
	"xce/fsm"
	"xce/fsm/model"
	"xce/fsm/model/units"
	"xce/fsm/state"
	"xce/node"
)

// The checks that a finding can come from.
const (
	checkUsage       = "usage"
	checkState       = "state"
	checkVoters      = "voters"
	checkContact     = "contact"
	checkTasks       = "tasks"
	checkLaunch      = "launch"
	checkHook        = "hook"
	checkGPU         = "gpu"
	checkStuck       = "stuck"
	checkSnapshot    = "snapshot"
	checkClock       = "clock"
	checkDisk        = "disk"
	checkCertificate = "certificate"
	checkVersion     = "version"
)

const (
	maxSkew      = 5 * time.Second
	minFreeBytes = 256 << 20
	minValidity  = 15 * 24 * time.Hour // a certificate renews with 20 days left
	tasksShown   = 5
)

func finding(check, name, advice, format string, args ...any) api.Finding {
	return api.Finding{Check: check, Node: name, Problem: fmt.Sprintf(format, args...), Advice: strings.ReplaceAll(advice, "NAME", name)}
}

// nodePoll is what a check has learnt from one node.
type nodePoll struct {
	member  *model.Node
	pollErr error                     // why its last answer is missing
	vitals  *internode.HostCheckReply // nil until it has answered
	skew    time.Duration

	// What has been so at every answer.
	unreported            bool
	missing, extra, stuck []model.TaskID
	stuckOn               string // of one of those
}

// record takes an answer that was given between two times, and two views.
func (v *nodePoll) record(vitals internode.HostCheckReply, asked, answered time.Time, before, after *state.State) {
	name, running := v.member.Name, map[model.TaskID]bool{}
	var missing, extra, stuck []model.TaskID
	for _, status := range vitals.Tasks {
		running[status.ID] = status.Phase != model.Ended
		inEpilog := status.ID.Step == model.HookStep
		// A disk that takes no writes has no record of an exit.
		if running[status.ID] && !inEpilog && vitals.DiskFault == "" && before.Task(name, status.ID) == nil && after.Task(name, status.ID) == nil {
			extra = append(extra, status.ID)
		}
	}
	for task := range after.TasksOn(name) {
		// One that has not started may rightly wait: for a prolog, say.
		if task.Started && !running[task.ID] && vitals.TasksFault == "" {
			missing = append(missing, task.ID)
		}
	}
	for _, task := range stuckTasks(after, name) {
		stuck = append(stuck, task.ID)
	}
	unreported := after.Host(name) != nil && !after.Host(name).Reported
	if v.vitals != nil {
		missing, extra, unreported = inBoth(v.missing, missing), inBoth(v.extra, extra), unreported && v.unreported
		stuck = inBoth(v.stuck, stuck)
	}
	if v.stuck = stuck; len(stuck) > 0 {
		v.stuckOn = after.Task(name, stuck[0]).Stuck
	}
	vitals.Tasks = nil // thousands of hosts' would add up
	v.vitals, v.missing, v.extra, v.unreported = &vitals, missing, extra, unreported
	v.skew = max(vitals.Clock.Sub(answered), 0) + min(vitals.Clock.Sub(asked), 0)
}

func inBoth(earlier, later []model.TaskID) []model.TaskID {
	slices.SortFunc(earlier, model.TaskID.Compare)
	return slices.DeleteFunc(later, func(id model.TaskID) bool {
		_, found := slices.BinarySearchFunc(earlier, id, model.TaskID.Compare)
		return !found
	})
}

func (v *nodePoll) unsettled() bool {
	return v.pollErr != nil || v.unreported || v.vitals != nil && v.vitals.TasksFault != "" || len(v.missing)+len(v.extra)+len(v.stuck) > 0
}

func (v *nodePoll) findings() (found []api.Finding) {
	add := func(holds bool, check, advice, format string, args ...any) {
		if holds {
			found = append(found, finding(check, v.member.Name, advice, format, args...))
		}
	}
	if v.pollErr != nil {
		add(true, checkContact, "start its agent, or open that port to the controllers; if it is gone for good, run xce cluster remove NAME",
			"it does not answer at %s: %s", v.member.Addr, wire.Cause(v.pollErr))
	}
	if v.pollErr != nil || v.vitals == nil {
		return found
	}
	const stuck = "see its log, and whether its supervisor is stopped or its disk is stuck; restarting the agent harms no job"
	add(v.unreported, checkContact, "see its log, and whether it can reach the controllers' port", "it answers, but has not reported to the leader")
	add(len(v.missing) > 0, checkTasks, stuck, "it should run tasks of %s, and does not", jobsOf(v.missing))
	add(len(v.extra) > 0, checkTasks, stuck, "it still runs tasks of %s, and should not", jobsOf(v.extra))
	add(v.vitals.TasksFault != "", checkTasks, stuck, "its tasks are out of reach: %s", v.vitals.TasksFault)
	add(len(v.stuck) > 0, checkStuck, "mend what they wait for, such as a file server or a driver; a process that cannot be killed may need a reboot",
		"tasks of %s are stuck there: %s", jobsOf(v.stuck), v.stuckOn)

	add(v.vitals.StuckFault != "", checkState, "restart its agent, and report this as a bug", "%s", v.vitals.StuckFault)
	add(v.vitals.SnapshotFault != "", checkSnapshot, "mend that, or free some space on its disk; it keeps trying",
		"it cannot take a snapshot, so its log grows: %s", v.vitals.SnapshotFault)

	const ntp = "run NTP on both; jobs are safe, but their times may be wrong"
	add(v.skew > maxSkew, checkClock, ntp, "its clock is %s ahead of the leader's", roughly(v.skew))
	add(v.skew < -maxSkew, checkClock, ntp, "its clock is %s behind the leader's", roughly(-v.skew))

	add(v.vitals.DiskFault != "", checkDisk, "mend the disk; until then it can store no entry and start no job",
		"its data directory cannot be written: %s", v.vitals.DiskFault)
	add(v.vitals.DiskFault == "" && v.vitals.FreeBytes < minFreeBytes, checkDisk, "free some space there",
		"its data directory's disk has only %s free", units.Size(v.vitals.FreeBytes))
	return found
}

func roughly(d time.Duration) string { return units.Duration(d.Round(time.Second)) }

// jobsOf names the first few jobs that tasks belong to.
func jobsOf(tasks []model.TaskID) string {
	var ids []string
	for _, id := range slices.SortedFunc(slices.Values(tasks), model.TaskID.Compare) {
		ids = append(ids, id.Run.Ref.Job.String())
	}
	switch ids = slices.Compact(ids); {
	case len(ids) == 1:
		return "job " + ids[0]
	case len(ids) > tasksShown:
		return fmt.Sprintf("jobs %s and %d more", strings.Join(ids[:tasksShown], ", "), len(ids)-tasksShown)
	}
	return "jobs " + strings.Join(ids, ", ")
}

// memberFindings goes by what the state knows of a node.
func memberFindings(member *model.Node, host *state.Host, version string, now model.Time) (found []api.Finding) {
	away := host != nil && host.Absent
	if host != nil {
		found = hostFindings(host)
	}
	if member.Expires != 0 && member.Expires.Sub(now) < minValidity {
		found = append(found, finding(checkCertificate, member.Name,
			"start its agent, which renews it, or see its log; if it is gone for good, run xce cluster remove NAME",
			"its certificate has not been renewed, and is valid until %s", member.Expires.Wall().Format(time.DateOnly)))
	}
	const upgrade = "finish the upgrade: restart the agents that run the older one, one at a time"
	switch {
	case member.Version == "" || away:
	case member.Version != version:
		found = append(found, finding(checkVersion, member.Name, upgrade, "it runs xce %s, and the leader runs %s", member.Version, version))
	case member.Format != fsm.Format: // builds need not have versions of their own
		found = append(found, finding(checkVersion, member.Name, upgrade, "its xce has format %d, and the leader's has %d", member.Format, fsm.Format))
	}
	return found
}

// voterFindings leaves the faults of the leader itself to its vitals.
func voterFindings(controllers []node.Voter, leader string) (found []api.Finding) {
	voters := 0
	for _, controller := range controllers {
		if controller.Voter {
			voters++
		}
		switch {
		case controller.Fault != "" && controller.Name != leader:
			found = append(found, finding(checkVoters, controller.Name, "mend its disk or its network, or see its log; it then catches up by itself",
				"%s, so fewer failures can be borne", controller.Fault))
		case !controller.Alive:
			found = append(found, finding(checkVoters, controller.Name, "start it; if it is gone for good, run xce cluster remove NAME and join another",
				"it does not follow the leader, so fewer failures can be borne"))
		case !controller.Voter:
			found = append(found, finding(checkVoters, controller.Name, "wait for it to catch up, or see its log", "it does not vote yet"))
		}
	}
	if voters%2 == 0 {
		found = append(found, finding(checkVoters, "", "join another controller, or remove one",
			"%d controllers vote, which bear no more failures than %d would", voters, voters-1))
	}
	return found
}

// clusterClockFindings notices that some leader's clock was ahead, since the cluster's never goes back.
func clusterClockFindings(cluster model.Time, wall time.Time) []api.Finding {
	if ahead := cluster.Wall().Sub(wall); ahead > maxSkew {
		return []api.Finding{finding(checkClock, "", "run NTP on the controllers; if the leader's clock is right, only a restore into a new cluster sets the cluster's back",
			"the cluster's clock is %s ahead of the leader's", roughly(ahead))}
	}
	return nil
}

func replicaFindings(name, leader string, theirs internode.StateDigest, same bool) (found []api.Finding) {
	if theirs.Miscount != "" {
		found = append(found, finding(checkUsage, name, "restart its agent, which counts afresh, and report this as a bug with xce sim record --since",
			"a recount disagrees: %s", theirs.Miscount))
	}
	if !same {
		found = append(found, finding(checkState, name,
			"make a backup, and replace the controller that differs from the rest: remove it, and join it with an empty data directory",
			"its state differs from that of the leader, %s, at entry %d", leader, theirs.Index))
	}
	return found
}
