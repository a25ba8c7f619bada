package status

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"xce/agent/api"
	"xce/cli/slurm/option"
)

// record is a job, or one of its steps.
type record struct {
	*job
	step *step // nil for the job itself
}

func (r record) withStep(id string) string {
	if r.step == nil {
		return id
	}
	return id + "." + r.step.id
}

func (r record) id() string { return r.withStep(r.ID) }

func (r record) name() string {
	if r.step == nil {
		return r.Name
	}
	return r.step.Name
}

// runTime leaves out the job's suspensions, as far as they can be told.
func (r record) runTime(now time.Time) api.Seconds {
	if r.step == nil || r.step.Number == 0 {
		return r.RunTime
	}
	return min(r.RunTime, api.SecondsOf(cmp.Or(r.step.EndTime, &now).Sub(r.step.StartTime)))
}

// elapsed is runTime in whole seconds.
func (r record) elapsed(now time.Time) api.Seconds { return api.Seconds(int64(r.runTime(now))) }

func (r record) allocCPUs() int64 {
	if r.step == nil {
		return r.cpus()
	}
	return r.step.cpus
}

func (r record) hosts() []string {
	if r.step == nil {
		return r.Hosts
	}
	return r.step.Hosts
}

func (r record) times() (start, end *time.Time) {
	if r.step == nil {
		return r.StartTime, r.EndTime
	}
	return &r.step.StartTime, r.step.EndTime
}

func (c *sacct) fields() []tableField[record] {
	known := func(text func(record) string) func(record) string {
		return func(r record) string { return ifElse(r.expired, "", text(r)) }
	}
	ofJob := func(text func(*job) string) func(record) string {
		return known(func(r record) string {
			if r.step != nil {
				return ""
			}
			return text(r.job)
		})
	}
	label := func(key string) func(record) string { return ofJob(func(j *job) string { return j.Labels[key] }) }
	cpus := known(func(r record) string { return number(r.allocCPUs()) })
	nodes := func(r record) string { return number(cmp.Or(int64(len(r.hosts())), r.nodes())) }
	cpuTime := func(r record) api.Seconds { return r.elapsed(c.now) * api.Seconds(r.allocCPUs()) }
	waited := ofJob(func(j *job) string { return formatDuration(j.waited(c.now)) })
	waitedCPU := func(j *job) api.Seconds { return api.Seconds(int64(j.waited(c.now)) * j.askedCPUs()) }
	since := func(at func(*job) *time.Time) func(record) string {
		return func(r record) string {
			if r.step != nil {
				return c.formatTime(&r.step.StartTime, "")
			}
			return c.formatTime(at(r.job), "Unknown")
		}
	}
	return byName(append(useFields(func(bytes int64) string { return c.size(bytes, 'K') }, meanOfPeaks), []tableField[record]{
		{"Account", 10, known(record.account)},
		{"AllocCPUS", 10, cpus},
		{"AllocNodes", 10, func(r record) string { return number(len(r.hosts())) }},
		{"AllocTRES", 10, c.allocTRES},
		{"Cluster", 10, constant[record](option.Cluster)},
		{"Comment", 14, label("comment")},
		{"Constraints", 19, ofJob(func(j *job) string { return features(j.Require, "&") })},
		{"CPUTime", 10, func(r record) string { return formatDuration(cpuTime(r)) }},
		{"CPUTimeRAW", 10, func(r record) string { return number(int64(cpuTime(r))) }},
		{"DerivedExitCode", 15, ofJob(func(j *job) string { return j.derivedExit().String() })},
		{"Elapsed", 10, func(r record) string { return formatDuration(r.elapsed(c.now)) }},
		{"ElapsedRaw", 10, func(r record) string { return number(int64(r.elapsed(c.now))) }},
		{"Eligible", 19, since((*job).eligible)},
		{"End", 19, func(r record) string { _, end := r.times(); return c.formatTime(end, "Unknown") }},
		{"ExitCode", 8, func(r record) string {
			if r.step != nil {
				return r.step.exit.inSacct(r.step.Step).String()
			}
			if len(r.Steps) == 0 {
				return r.recordedExit().String()
			}
			return r.recordedExit().inSacct(r.Steps[0]).String()
		}},
		{"GID", 6, ofJob(func(j *job) string { return number(j.GID) })},
		{"Group", 9, ofJob(func(j *job) string { return c.groupName(j.GID) })},
		{"JobID", -12, record.id},
		{"JobIDRaw", -12, func(r record) string { return r.withStep(r.rawID()) }},
		{"JobName", 10, record.name},
		{"NCPUS", 10, cpus},
		{"NNodes", 8, known(nodes)},
		{"NodeList", 15, known(func(r record) string { return cmp.Or(hostList(r.hosts()), "None assigned") })},
		{"NTasks", 8, func(r record) string {
			if r.step == nil {
				return ""
			}
			return number(r.step.Tasks)
		}},
		{"Partition", 10, ofJob(func(j *job) string { return j.Queue })},
		{"Planned", 10, waited},
		{"Priority", 10, ofJob(func(j *job) string { return number(j.priority()) })},
		{"QOS", 10, ofJob((*job).qos)},
		{"Reason", 22, ofJob(func(j *job) string { return ifElse(j.state == pending || j.state == cancelled, j.reason, "None") })},
		{"ReqCPUS", 8, func(r record) string { return ifElse(r.step == nil, number(r.askedCPUs()), cpus(r)) }},
		{"ReqMem", 10, ofJob(func(j *job) string { return c.size(j.memory(), 'M') })},
		{"ReqNodes", 8, known(nodes)},
		{"ReqTRES", 10, ofJob(func(j *job) string { return c.tres(j, j.askedCPUs()) })},
		{"ResvCPU", 10, ofJob(func(j *job) string { return formatDuration(waitedCPU(j)) })},
		{"ResvCPURAW", 10, ofJob(func(j *job) string { return number(int64(waitedCPU(j))) })},
		{"Reservation", 20, constant[record]("")},
		{"Reserved", 10, waited},
		{"Start", 19, func(r record) string {
			start, end := r.times()
			return c.formatTime(start, ifElse(end == nil, "Unknown", "None"))
		}},
		{"State", 10, c.state},
		{"Submit", 19, since(func(j *job) *time.Time { return &j.SubmitTime })},
		{"Suspended", 10, func(r record) string {
			start, end := r.times()
			return formatDuration(api.SecondsOf(cmp.Or(end, &c.now).Sub(*cmp.Or(start, end, &c.now))) - r.runTime(c.now))
		}},
		{"SystemComment", 15, ofJob((*job).systemComment)},
		{"Timelimit", 10, ofJob(func(j *job) string { return limitOr(j.TimeLimit, formatDuration, "UNLIMITED") })},
		{"TimelimitRaw", 10, ofJob(func(j *job) string {
			return limitOr(j.TimeLimit, func(limit api.Seconds) string { return number(int64(math.Ceil(float64(limit) / 60))) }, "UNLIMITED")
		})},
		{"TotalCPU", 10, record.totalCPU},
		{"UID", 6, ofJob(func(j *job) string { return number(j.UID) })},
		{"User", 9, ofJob(func(j *job) string { return j.User })},
		{"WCKey", 10, label("wckey")},
		{"WorkDir", 20, ofJob(func(j *job) string { return j.Dir })},
	}...))
}

// blankFields returns Slurm's other fields. Slurm leaves most of them blank too unless a site collects them, so clients cope with that.
// The command line is not kept, since a job's labels are public and --export or --wrap may hold secrets.
func blankFields() (fields []tableField[record]) {
	for _, group := range []struct {
		width int
		names string
	}{
		{8, "MaxPages"},
		{10, "AssocID AveCPUFreq AvePages AveVMSize BlockID Container DBIndex Flags Layout MaxVMSize McsLabel " +
			"QOSRAW ReqCPUFreq SystemCPU UserCPU WCKeyID"},
		{12, "MaxDiskRead MaxDiskWrite MaxPagesNode MaxPagesTask"},
		{14, "AdminComment AveDiskRead AveDiskWrite ConsumedEnergy MaxVMSizeNode MaxVMSizeTask ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin ReservationId " +
			"TRESUsageInMin"},
		{17, "ConsumedEnergyRaw MaxDiskReadNode MaxDiskReadTask MaxDiskWriteNode MaxDiskWriteTask TRESUsageOutAve TRESUsageOutMax TRESUsageOutMin TRESUsageOutTot"},
		{20, "SubmitLine TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMinNode TRESUsageInMinTask " +
			"TRESUsageOutMaxNode TRESUsageOutMaxTask TRESUsageOutMinNode TRESUsageOutMinTask"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			fields = append(fields, tableField[record]{name: name, width: group.width})
		}
	}
	return fields
}

func (c *sacct) state(r record) string {
	if r.step != nil {
		return string(r.step.state)
	}
	if name := r.KilledBy; name != "" && r.state == cancelled {
		if name == r.User {
			return "CANCELLED by " + number(r.UID)
		}
		if c.uids[name] == "" {
			_, c.uids[name], _ = option.LookUpUser(name)
		}
		return "CANCELLED by " + c.uids[name]
	}
	return string(ifElse(r.state == completing, running, r.state))
}

func (c *sacct) size(bytes int64, unit byte) string {
	switch {
	case c.unit != "":
		return sizeIn(bytes, c.unit[0])
	case c.noConvert && unit == 'K':
		return number(bytes)
	case c.noConvert:
		return sizeIn(bytes, unit)
	}
	return size(bytes, unit)
}

func (c *sacct) tres(j *job, cpus int64) string {
	parts := j.tres(cpus, func(bytes int64) string { return c.size(bytes, 'M') })
	slices.Sort(parts)
	return strings.Join(parts, ",")
}

func (c *sacct) allocTRES(r record) string {
	switch {
	case len(r.hosts()) == 0:
		return ""
	case r.step == nil:
		return c.tres(r.job, r.cpus())
	}
	nodes := int64(len(r.step.Hosts))
	return "cpu=" + number(r.step.cpus) + ",mem=" + c.size(r.memoryPerNode()*nodes, 'M') + ",node=" + number(nodes)
}
