package status

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/fsm/model"
)

// ofNode is for a field in which all the nodes of a set agree.
func ofNode(text func(*node) string) func(*nodeSet) string {
	return func(set *nodeSet) string {
		if len(set.nodes) == 0 {
			return "n/a"
		}
		return text(set.nodes[0])
	}
}

// lowestInSet gives the lowest amount in a set, with a plus if some have more.
func lowestInSet(amount func(*node) int64) func(*nodeSet) string {
	return func(set *nodeSet) string {
		var low, high int64
		for i, n := range set.nodes {
			low, high = ifElse(i == 0, amount(n), min(low, amount(n))), max(high, amount(n))
		}
		return number(low) + ifElse(high > low, "+", "")
	}
}

// loadRange gives the lowest and the highest of a figure among the nodes that report it.
func loadRange(nodes []*node, format string, figure func(*api.HostLoad) float64) string {
	var figures []float64
	for _, n := range nodes {
		if n.Load != nil {
			figures = append(figures, figure(n.Load))
		}
	}
	if len(figures) == 0 {
		return "N/A"
	}
	low, high := fmt.Sprintf(format, slices.Min(figures)), fmt.Sprintf(format, slices.Max(figures))
	return low + ifElse(high == low, "", "-"+high)
}

func cpuLoad(nodes []*node) string {
	return loadRange(nodes, "%.2f", func(load *api.HostLoad) float64 { return load.Average })
}

func freeMem(nodes []*node) string {
	return loadRange(nodes, "%.0f", func(load *api.HostLoad) float64 { return float64(load.FreeMem / megabyte) })
}

func preemptMode(queue *api.Queue, queues []api.Queue) string {
	return ifElse(slices.ContainsFunc(queues, func(other api.Queue) bool { return slices.Contains(other.Preempts, queue.Name) }), "SUSPEND", "OFF")
}

// tally counts nodes or processors as allocated, idle and other.
type tally struct{ allocated, idle, other int64 }

func (t tally) String() string {
	return fmt.Sprintf("%d/%d/%d/%d", t.allocated, t.idle, t.other, t.allocated+t.idle+t.other)
}

func (set *nodeSet) tallies() (nodes, cpus tally) {
	for _, n := range set.nodes {
		used, free := n.cpus().Used, max(n.cpus().Total-n.cpus().Used, 0)
		cpus.allocated += used
		*ifElse(n.usable(), &cpus.idle, &cpus.other) += free
		*ifElse(used > 0 && n.State != model.Unavail, &nodes.allocated, ifElse(n.usable(), &nodes.idle, &nodes.other))++
	}
	return nodes, cpus
}

func (n *node) address() string {
	host, _, _ := net.SplitHostPort(n.Address)
	return cmp.Or(host, n.Name)
}

func (n *node) features() string { return cmp.Or(features(n.Labels, ","), null) }

// nodeFields has those with codes in the order of %all.
func nodeFields() []field[*nodeSet] {
	always := constant[*nodeSet]
	cpus := lowestInSet(func(n *node) int64 { return n.cpus().Total })
	sockets := lowestInSet(func(n *node) int64 { return n.shape().sockets })
	cores := lowestInSet(func(n *node) int64 { return n.shape().cores })
	threads := lowestInSet(func(n *node) int64 { return n.shape().threads })
	return []field[*nodeSet]{
		{'a', "available", "AVAIL", func(s *nodeSet) string { return ifElse(s.queue.Open, "up", "inact") }},
		{'b', "features_act", "ACTIVE_FEATURES", ofNode((*node).features)},
		{'c', "cpus", "CPUS", cpus},
		{'d', "disk", "TMP_DISK", always("0")},
		{'e', "freemem", "FREE_MEM", func(s *nodeSet) string { return freeMem(s.nodes) }},
		{'f', "features", "AVAIL_FEATURES", ofNode((*node).features)},
		{'g', "groups", "GROUPS", func(s *nodeSet) string { return cmp.Or(strings.Join(s.queue.Groups, ","), "all") }},
		{'h', "oversubscribe", "OVERSUBSCRIBE", always("NO")},
		{'l', "time", "TIMELIMIT", func(s *nodeSet) string { return limitOr(s.queue.MaxTime, shortDuration, "infinite") }},
		{'m', "memory", "MEMORY", lowestInSet(func(n *node) int64 { return n.memory().Total / megabyte })},
		{'n', "nodehost", "HOSTNAMES", ofNode(func(n *node) string { return n.Name })},
		{'o', "nodeaddr", "NODE_ADDR", ofNode((*node).address)},
		{'p', "prioritytier", "PRIO_TIER", func(s *nodeSet) string { return number(tier(s.queue)) }},
		{'r', "root", "ROOT", always("no")},
		{'s', "size", "JOB_SIZE", always("1-infinite")},
		{'t', "statecompact", "STATE", ofNode(func(n *node) string { return n.state().short })},
		{'u', "user", "USER", always("Unknown")},
		{'v', "version", "VERSION", ofNode(func(n *node) string { return ifElse(n.Version == "", "N/A", slurmVersion()) })},
		{'w', "weight", "WEIGHT", always("1")},
		{'z', "socketcorethread", "S:C:T", func(s *nodeSet) string { return sockets(s) + ":" + cores(s) + ":" + threads(s) }},
		{'A', "nodeai", "NODES(A/I)", func(s *nodeSet) string { n, _ := s.tallies(); return number(n.allocated) + "/" + number(n.idle) }},
		{'B', "maxcpuspernode", "MAX_CPUS_PER_NODE", always("UNLIMITED")},
		{'C', "cpusstate", "CPUS(A/I/O/T)", func(s *nodeSet) string { _, cpus := s.tallies(); return cpus.String() }},
		{'D', "nodes", "NODES", func(s *nodeSet) string { return number(len(s.nodes)) }},
		{'E', "reason", "REASON", ofNode(func(n *node) string { return cmp.Or(n.reason(), "none") })},
		{'F', "nodeaiot", "NODES(A/I/O/T)", func(s *nodeSet) string { nodes, _ := s.tallies(); return nodes.String() }},
		{'G', "gres", "GRES", func(s *nodeSet) string { return gresOf(s, false) }},
		{'H', "timestamp", "TIMESTAMP", always("Unknown")},
		{'I', "priorityjobfactor", "PRIO_JOB_FACTOR", always("1")},
		{'L', "defaulttime", "DEFAULTTIME", func(s *nodeSet) string { return limitOr(s.queue.DefaultTime, shortDuration, "n/a") }},
		{'M', "preemptmode", "PREEMPT_MODE", func(s *nodeSet) string { return s.preemptMode }},
		{'N', "nodelist", "NODELIST", func(s *nodeSet) string { return nodeNames(s.nodes) }},
		{'O', "cpusload", "CPU_LOAD", func(s *nodeSet) string { return cpuLoad(s.nodes) }},
		{'P', "partition", "PARTITION", func(s *nodeSet) string { return s.queue.Name + ifElse(s.queue.Default, "*", "") }},
		{'R', "partitionname", "PARTITION", func(s *nodeSet) string { return s.queue.Name }},
		{'S', "allocnodes", "ALLOCNODES", always("all")},
		{'T', "statelong", "STATE", ofNode(func(n *node) string { return n.state().long })},
		{'U', "userlong", "USER", always("Unknown")},
		{'V', "cluster", "CLUSTER", always("N/A")},
		{'X', "sockets", "SOCKETS", sockets},
		{'Y', "cores", "CORES", cores},
		{'Z', "threads", "THREADS", threads},
		{0, "allocmem", "ALLOCMEM", ofNode(func(n *node) string { return number(n.memory().Used / megabyte) })},
		{0, "gresused", "GRES_USED", func(s *nodeSet) string { return gresOf(s, true) }},
		{0, "statecomplete", "STATECOMPLETE", ofNode(func(n *node) string { return strings.ToLower(n.state().flags) })},
	}
}

func gresOf(set *nodeSet, used bool) string {
	if len(set.nodes) == 0 {
		return null
	}
	return cmp.Or(set.nodes[0].gres("%s:%d", used), null)
}

// tier maps xce's default queue priority, 0, to Slurm's default tier, 1.
func tier(queue *api.Queue) int64 { return int64(queue.Priority) + 1 }

// nodeRank gives sort keys for the fields whose text is no guide to their order.
func nodeRank(code byte) func(*nodeSet) string {
	switch code {
	case '#':
		return func(s *nodeSet) string { return number(s.place) }
	case 't', 'T':
		return ofNode(func(n *node) string { return number(n.state().rank) })
	case 'O':
		return func(s *nodeSet) string {
			return loadRange(s.nodes, "%.0f", func(load *api.HostLoad) float64 { return 100 * load.Average })
		}
	case 'l':
		return func(s *nodeSet) string {
			return limitOr(s.queue.MaxTime, func(limit api.Seconds) string { return number(int64(limit)) }, "~")
		}
	}
	return nil
}
