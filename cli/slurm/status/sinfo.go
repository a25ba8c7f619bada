package status

import (
	"cmp"
	"slices"
	"strings"

	"xce/agent/api"
)

type sinfo struct {
	*session
	query
	states                            []string
	format, longFormat, sort, iterate string

	noHeader, long, summary, byNode, reasons, exact, dead, responding, reservations, namesCluster bool
}

// nodeSet is one line: nodes of a partition that look alike.
type nodeSet struct {
	queue *api.Queue
	place int // of the queue, in the policy
	nodes []*node

	preemptMode string
}

func (s *session) sinfo(args []string) error {
	c := sinfo{session: s}
	operands, err := s.parse(args, "", []flag{
		list("p|partition|partitions", &c.partitions).or("SINFO_PARTITION"), list("n|nodes", &c.nodes), list("t|states", &c.states),
		text("o|format", &c.format).or("SINFO_FORMAT"), text("O|Format", &c.longFormat), text("S|sort", &c.sort).or("SINFO_SORT"),
		text("i|iterate", &c.iterate), toggle("h|noheader", &c.noHeader), toggle("l|long", &c.long), toggle("s|summarize", &c.summary),
		toggle("N|Node", &c.byNode), toggle("R|list-reasons", &c.reasons), toggle("e|exact", &c.exact), toggle("d|dead", &c.dead),
		toggle("r|responding", &c.responding), toggle("T|reservation", &c.reservations), clusters(&c.namesCluster),
		noOp("a|all"), noOp("hide"), noOp("local"), noOp("federation"), noOp("noconvert"),
	}, refuse("json yaml v|verbose"))
	if err = cmp.Or(err, noOperands(operands), c.expandNodes()); err != nil {
		return err
	}
	if c.reasons && len(c.states) == 0 {
		c.states = []string{"down", "drain"}
	}
	for _, words := range c.states {
		if _, err := inAll(&node{}, words); err != nil {
			return err
		}
	}
	return s.repeat(c.iterate, ifElse(c.reservations, c.showReservations, c.show))
}

// inAll reports whether a node is in all of the states that are joined by &.
func inAll(n *node, words string) (all bool, err error) {
	all = true
	for word := range strings.SplitSeq(words, "&") {
		in, err := n.inState(word)
		if all = all && in; err != nil {
			return false, err
		}
	}
	return all, nil
}

func (c *sinfo) wants(n *node) bool {
	_, named := slices.BinarySearch(c.nodes, n.Name)
	inState := slices.ContainsFunc(c.states, func(words string) bool { in, _ := inAll(n, words); return in })
	return (named || len(c.nodes) == 0) && (inState || len(c.states) == 0) && (!c.dead || !n.responds()) && (!c.responding || n.responds())
}

// defaultFormat has # for the width of the longest name.
func (c *sinfo) defaultFormat() string {
	switch {
	case c.summary:
		return "%#P %.5a %.10l %.16F %N"
	case c.byNode:
		return ifElse(c.long, "%#N %.6D %.#P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E", "%#N %.6D %.#P %6t")
	case c.reasons:
		return ifElse(c.long, "%20E %12U %19H %6t %N", "%20E %9u %19H %N")
	}
	return "%#P %.5a %.10l " + ifElse(c.long, "%.10s %.4r %.8h %.10g %.6D %.11T %N", "%.6D %.6t %N")
}

func (c *sinfo) show() error {
	nodes, queues, err := c.nodesAndQueues()
	if err != nil {
		return err
	}
	nodeWidth, queueWidth := len("PARTITION"), len("PARTITION")
	for _, n := range nodes {
		nodeWidth = max(nodeWidth, len(n.Name))
	}
	for _, queue := range queues {
		queueWidth = max(queueWidth, len(queue.Name)+ifElse(queue.Default, 1, 0))
	}
	format := strings.NewReplacer("#N", number(nodeWidth)+"N", "#P", number(queueWidth)+"P").Replace(c.defaultFormat())
	fields := nodeFields()
	layout, err := parseLayout(fields, cmp.Or(c.format, format), c.longFormat)
	if err != nil {
		return err
	}
	lines, err := newSorter(fields, cmp.Or(c.sort, ifElse(c.byNode, "N", "#,-t")), nodeRank)
	if err != nil {
		return err
	}
	for _, set := range c.groupNodes(nodes, queues, layout) {
		lines.add(set, layout.line(set))
	}
	if !c.noHeader {
		c.writeHeader(layout.header(), c.long || c.iterate != "", c.namesCluster)
	}
	lines.drain(c.println)
	return nil
}

// groupNodes puts on one line the nodes that agree in every field that is shown, other than those that sum them up.
func (c *sinfo) groupNodes(nodes []*node, queues []api.Queue, shown layout[*nodeSet]) (sets []*nodeSet) {
	summing := "NDCFA" + ifElse(c.exact, "", "cemzOXYZ")
	shown.columns = slices.DeleteFunc(slices.Clone(shown.columns), func(c column[*nodeSet]) bool { return strings.IndexByte(summing, c.code) >= 0 })
	for i := range shown.columns {
		shown.columns[i].width, shown.columns[i].suffix = 0, "\n"
	}
	type member struct {
		set  *nodeSet
		node *node
	}
	alike, counted := map[string]*nodeSet{}, map[member]bool{}
	for place := range queues {
		queue, mode, empty := &queues[place], preemptMode(&queues[place], queues), true
		if !matchesFilter(c.partitions, queue.Name) {
			continue
		}
		for _, n := range nodes {
			if !n.in(queue) || !c.wants(n) {
				continue
			}
			own := &nodeSet{queue, place, []*node{n}, mode}
			key := shown.line(own)
			set := alike[key]
			if empty = false; set == nil || c.byNode {
				set, alike[key], sets = own, own, append(sets, own)
			} else if !counted[member{set, n}] {
				set.nodes = append(set.nodes, n)
			}
			counted[member{set, n}] = true
		}
		if empty && !c.byNode && shown.uses("PR") {
			sets = append(sets, &nodeSet{queue: queue, place: place, preemptMode: mode})
		}
	}
	return sets
}

func (c *sinfo) showReservations() error {
	reservations, err := c.loadReservations()
	if err != nil || len(reservations) == 0 {
		return err
	}
	layout, err := parseShort([]field[reservation]{
		{'n', "", "RESV_NAME", func(r reservation) string { return r.Name }},
		{'t', "", "STATE", func(r reservation) string { return r.state }},
		{'s', "", "START_TIME", func(r reservation) string { return r.start }},
		{'e', "", "END_TIME", func(r reservation) string { return r.end }},
		{'d', "", "DURATION", func(r reservation) string { return r.duration }},
		{'N', "", "NODELIST", func(r reservation) string { return nodeNames(r.nodes) }},
	}, "%16n  %.8t  %.19s  %.19e  %.11d  %N")
	if !c.noHeader {
		c.println(layout.header())
	}
	for _, r := range reservations {
		c.println(layout.line(r))
	}
	return err
}
