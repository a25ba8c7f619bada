package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/hostlist"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

func (c *scontrol) showNodes(list string) error {
	names, err := hostlist.Expand(list)
	if err != nil {
		return err
	}
	nodes, queues, err := c.nodesAndQueues()
	if err != nil {
		return err
	}
	if len(names) == 0 {
		for _, n := range nodes {
			c.writeNode(n, queues)
		}
	}
	if len(nodes)+len(names) == 0 {
		c.none("nodes")
	}
	for _, name := range names {
		i, found := slices.BinarySearchFunc(nodes, name, func(n *node, name string) int { return hostlist.Compare(n.Name, name) })
		if !found {
			return c.notFound("Node", name)
		}
		c.writeNode(nodes[i], queues)
	}
	return nil
}

func (c *scontrol) writeNode(n *node, queues []api.Queue) {
	var partitions []string
	for i := range queues {
		if n.in(&queues[i]) {
			partitions = append(partitions, queues[i].Name)
		}
	}
	cpus, mem := n.cpus(), n.memory()
	joined := func(parts ...string) string { return strings.Join(option.SplitList(strings.Join(parts, ",")), ",") }
	allocated := joined("cpu="+number(cpus.Used), ifElse(mem.Used > 0, "mem="+memory(mem.Used), ""), n.gres("gres/%s=%d", true))
	c.writeRecord(
		pairs("NodeName", n.Name, "CoresPerSocket", n.shape().cores),
		pairs("CPUAlloc", cpus.Used, "CPUEfctv", cpus.Total, "CPUTot", cpus.Total, "CPULoad", cpuLoad([]*node{n})),
		pairs("AvailableFeatures", n.features()),
		pairs("ActiveFeatures", n.features()),
		pairs("Gres", cmp.Or(n.gres("%s:%d", false), null)),
		pairs("NodeAddr", n.address(), "NodeHostName", n.Name, "Version", slurmVersion()),
		pairs("RealMemory", mem.Total/megabyte, "AllocMem", mem.Used/megabyte, "FreeMem", freeMem([]*node{n}), "Sockets", n.shape().sockets, "Boards", 1),
		pairs("State", n.state().flags, "ThreadsPerCore", n.shape().threads, "TmpDisk", 0, "Weight", 1, "Owner", "N/A", "MCS_label", "N/A"),
		ifSet("Partitions", strings.Join(partitions, ",")),
		pairs("CfgTRES", joined("cpu="+number(cpus.Total), "mem="+memory(mem.Total), "billing="+number(cpus.Total), n.gres("gres/%s=%d", false))),
		pairs("AllocTRES", ifElse(cpus.Used > 0, allocated, "")),
		ifSet("Reason", n.reason()))
}

func (c *scontrol) showPartitions(name string) error {
	nodes, queues, err := c.nodesAndQueues()
	if err != nil {
		return err
	}
	found := false
	for _, queue := range queues {
		if name != "" && name != queue.Name {
			continue
		}
		found = true
		members := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.in(&queue) })
		var cpus, mem int64
		for _, n := range members {
			cpus, mem = cpus+n.cpus().Total, mem+n.memory().Total
		}
		bound := func(bytes int64) string { return ifElse(bytes == 0, "UNLIMITED", number(bytes/megabyte)) }
		c.writeRecord(
			pairs("PartitionName", queue.Name),
			pairs("AllowGroups", cmp.Or(strings.Join(queue.Groups, ","), "ALL"), "AllowAccounts", "ALL", "AllowQos", "ALL"),
			pairs("AllocNodes", "ALL", "Default", ifElse(queue.Default, "YES", "NO"), "QoS", "N/A"),
			pairs("DefaultTime", limitOr(queue.DefaultTime, formatDuration, "NONE"), "DisableRootJobs", "NO", "ExclusiveUser", "NO", "GraceTime", 0, "Hidden", "NO"),
			pairs("MaxNodes", "UNLIMITED", "MaxTime", limitOr(queue.MaxTime, formatDuration, "UNLIMITED"), "MinNodes", 0, "LLN", "NO", "MaxCPUsPerNode", "UNLIMITED"),
			pairs("Nodes", cmp.Or(nodeNames(members), null)),
			pairs("PriorityJobFactor", 1, "PriorityTier", tier(&queue), "RootOnly", "NO", "ReqResv", "NO", "OverSubscribe", "NO"),
			pairs("OverTimeLimit", "NONE", "PreemptMode", preemptMode(&queue, queues)),
			pairs("State", ifElse(queue.Open, "UP", "INACTIVE"), "TotalCPUs", cpus, "TotalNodes", len(members), "SelectTypeParameters", "NONE"),
			pairs("JobDefaults", null),
			pairs(ifElse(queue.DefaultMemPerSlot > 0, "DefMemPerCPU", "DefMemPerNode"), bound(cmp.Or(queue.DefaultMemPerSlot, queue.DefaultMem)),
				"MaxMemPerNode", bound(queue.MaxMem)),
			fmt.Sprintf("TRES=cpu=%d,mem=%s,node=%d,billing=%[1]d", cpus, memory(mem), len(members)))
	}
	if !found {
		return c.notFound("Partition", name)
	}
	return nil
}

type reservation struct {
	api.Reservation
	state, start, end, duration string
	nodes                       []*node
}

// loadReservations returns those that are not over, or else says that there are none.
func (s *session) loadReservations() (reservations []reservation, err error) {
	nodes, _, err := s.nodesAndQueues()
	if err == nil {
		err = s.loadPolicy()
	}
	if err != nil {
		return nil, err
	}
	for _, r := range s.policy.Reservations {
		if start, end := r.Start, r.End; end.After(s.now) {
			reservations = append(reservations, reservation{
				r, ifElse(start.After(s.now), "INACTIVE", "ACTIVE"), s.formatTime(&start, ""), s.formatTime(&end, ""), formatDuration(api.SecondsOf(end.Sub(start))),
				slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !model.MatchesHost(r.Hosts, n.Name) }),
			})
		}
	}
	if len(reservations) == 0 {
		s.println("No reservations in the system")
	}
	return reservations, nil
}

func (c *scontrol) showReservations(name string) error {
	reservations, err := c.loadReservations()
	if err != nil {
		return err
	}
	reservations = slices.DeleteFunc(reservations, func(r reservation) bool { return name != "" && r.Name != name })
	if name != "" && len(reservations) == 0 {
		c.out.Reset()
		return c.notFound("Reservation", name)
	}
	for _, r := range reservations {
		c.writeRecord(
			pairs("ReservationName", r.Name, "StartTime", r.start, "EndTime", r.end, "Duration", r.duration),
			pairs("Nodes", nodeNames(r.nodes), "NodeCnt", len(r.nodes), "Flags", ifElse(len(r.Users) == 0, "MAINT,SPEC_NODES", "SPEC_NODES")),
			pairs("Users", cmp.Or(strings.Join(r.Users, ","), null), "State", r.state))
	}
	return nil
}

func (c *scontrol) showLicences(name string) error {
	cluster, err := call(c.session, api.ClusterStatus, api.None{})
	switch _, known := cluster.Resources[name]; {
	case err != nil:
		return err
	case name != "" && !known:
		return c.notFound("License", name)
	case len(cluster.Resources) == 0:
		c.println("No licenses configured in Slurm.")
	}
	for _, key := range slices.Sorted(maps.Keys(cluster.Resources)) {
		if licence := cluster.Resources[key]; name == "" || name == key {
			c.println("LicenseName=" + key + ifElse(c.oneLiner, " ", "\n    ") +
				pairs("Total", licence.Total, "Used", licence.Used, "Free", max(licence.Total-licence.Used, 0), "Reserved", 0, "Remote", "no"))
		}
	}
	return nil
}

// slurmVersion is the release whose behaviour the commands follow, which is what clients choose their options by.
func slurmVersion() string { return strings.TrimPrefix(option.Version, "slurm ") }

// showConfig has the settings that clients read, and that have a counterpart in xce.
func (c *scontrol) showConfig() error {
	if err := c.loadPolicy(); err != nil {
		return err
	}
	policy := c.policy
	var licences []string
	for _, licence := range model.AmountsOf(policy.Resources) {
		licences = append(licences, licence.Name+":"+number(licence.N))
	}
	c.println("Configuration data as of " + c.formatTime(&c.now, ""))
	for _, setting := range [][2]string{
		{"AccountingStorageEnforce", "none"},
		{"AccountingStorageType", "accounting_storage/slurmdbd"}, // which tells a client that sacct works
		{"ClusterName", option.Cluster},
		{"JobRequeue", "0"},
		{"KillWait", fmt.Sprintf("%.0f sec", policy.KillGrace)},
		{"Licenses", cmp.Or(strings.Join(licences, ","), null)},
		{"MaxArraySize", number(model.MaxArraySize)},
		{"MaxJobCount", number(policy.MaxUserJobs)},
		{"MaxStepCount", number(model.MaxSteps)},
		{"MinJobAge", fmt.Sprintf("%.0f sec", min(api.SecondsOf(minJobAge), policy.KeepFinished))},
		{"PreemptType", ifElse(policy.Preemptive, "preempt/partition_prio", "preempt/none")},
		{"PriorityType", ifElse(policy.Scheduler == model.PolicyDefault, "priority/multifactor", "priority/basic")},
		{"SchedulerType", ifElse(policy.Scheduler == model.PolicyFCFS, "sched/builtin", "sched/backfill")},
		{"SelectType", "select/cons_tres"},
		{"SelectTypeParameters", "CR_CPU_MEMORY"},
		{"SlurmdTimeout", fmt.Sprintf("%.0f sec", policy.WorkerTimeout)},
		{"SLURM_VERSION", slurmVersion()},
	} {
		c.println(fmt.Sprintf("%-23s = %s", setting[0], setting[1]))
	}
	c.println("")
	return c.ping()
}
