package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
	"xce/fsm/model/zone"
)

// maxStartEstimates bounds the jobs whose expected start --start asks for. Only the first few in line have one.
const maxStartEstimates = 100

// durationCodes are the fields that would mislead if they were cut short.
const durationCodes = "lLM"

type squeue struct {
	*session
	query
	states                                                      []jobState
	format, longFormat, sort, iterate                           string
	noHeader, long, start, byElement, byStep, namesCluster, own bool
	noConvert                                                   bool
	unknownUser                                                 string
}

func (s *session) squeue(args []string) error {
	c := squeue{session: s}
	if err := c.readArgs(args); err != nil {
		return err
	}
	return s.repeat(c.iterate, ifElse(c.byStep, c.showSteps, c.showJobs))
}

func (c *squeue) readArgs(args []string) error {
	var ids, states []string
	var takesIDs bool
	idList := func(names string, on *bool) flag {
		return newFlag(names+"[=]", func(value string) error {
			ids, *on, takesIDs = append(ids, option.SplitList(value)...), true, true
			return nil
		})
	}
	format := func(names string, into *string) flag {
		return newFlag(names+"=", func(value string) error {
			c.format, c.longFormat = "", ""
			*into = cmp.Or(value, ifElse(into == &c.format, "%", ","))
			return nil
		})
	}
	operands, err := c.parse(args, "", []flag{
		idList("j|jobs", new(bool)), idList("s|steps", &c.byStep), list("t|states", &states).or("SQUEUE_STATES"),
		list("u|user|users", &c.users).or("SQUEUE_USERS"), toggle("me", &c.own),
		list("p|partition|partitions", &c.partitions).or("SQUEUE_PARTITION"), list("n|name|names", &c.names).or("SQUEUE_NAMES"),
		list("A|account|accounts", &c.accounts).or("SQUEUE_ACCOUNT"), list("q|qos", &c.qos).or("SQUEUE_QOS"),
		list("L|licenses", &c.licences).or("SQUEUE_LICENSES"), list("w|nodelist|nodes", &c.nodes),
		format("O|Format", &c.longFormat).or("SQUEUE_FORMAT2"), format("o|format", &c.format).or("SQUEUE_FORMAT"),
		text("S|sort", &c.sort).or("SQUEUE_SORT"), text("i|iterate", &c.iterate),
		toggle("h|noheader", &c.noHeader), toggle("l|long", &c.long), toggle("start", &c.start),
		toggle("r|array", &c.byElement).or("SQUEUE_ARRAY"), toggle("noconvert", &c.noConvert), clusters(&c.namesCluster),
		noOp("a|all"), noOp("hide"), noOp("local"), noOp("federation"), noOp("sibling"), noOp("P|priority"),
	}, refuse("json yaml v|verbose array-unique R|reservation="))
	if err != nil {
		return err
	}
	if takesIDs && len(operands) > 0 {
		if ids, operands = append(ids, option.SplitList(operands[0])...), operands[1:]; len(ids) == 0 {
			return fmt.Errorf("%s: the list is empty", "Invalid job id")
		}
	}
	if c.own {
		c.users = []string{option.Me()}
	}
	c.users, c.unknownUser = userNames(c.users)
	if c.start && len(states) == 0 {
		states = []string{"PD"}
	}
	if c.states, err = parseStates(states); err != nil {
		return err
	}
	if !c.byStep {
		c.inStates = nativeStates(c.states)
	} else {
		c.inStates = []api.State{model.Runs, model.Susp}
	}
	if err := cmp.Or(noOperands(operands), c.addIDs(ids), c.expandNodes()); err != nil {
		return err
	}
	return c.checkNodes(c.nodes)
}

func (s *session) checkNodes(names []string) error {
	if len(names) == 0 {
		return nil
	}
	workers, err := call(s, api.WorkerList, api.None{})
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, found := slices.BinarySearchFunc(workers, name, func(w api.Worker, name string) int { return strings.Compare(w.Name, name) }); !found {
			return fmt.Errorf("%s %.80s", "Invalid node name", name)
		}
	}
	return nil
}

func (c *squeue) showJobs() error {
	format, sort := "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R", "P,t,-p"
	if c.start {
		format, sort = "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R", "S"
	} else if c.long {
		format = "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R"
	}
	fields := c.jobFields(ifElse(c.noConvert, megabytes, memory))
	layout, err := parseLayout(fields, cmp.Or(c.format, format), c.longFormat)
	if err != nil {
		return err
	}
	layout.untruncated = durationCodes
	lines, err := newSorter(fields, cmp.Or(c.sort, sort), c.jobRank)
	if err != nil {
		return err
	}
	var estimateErr error
	estimatesLeft := ifElse(c.start || len(c.ids) == 1 && layout.uses("Se"), maxStartEstimates, 0)
	add := func(j *job) { lines.add(j, layout.line(j)) }
	grouper := arrayGrouper{visit: add, query: &c.query}
	found, err := c.list(func(j *job) {
		if j.state == pending && j.eligible() != nil && estimatesLeft > 0 && estimateErr == nil {
			estimatesLeft, estimateErr = estimatesLeft-1, c.loadExpectedStart(j)
		}
		if c.byElement {
			eachElement(j, add)
		} else {
			grouper.add(j)
		}
	})
	if err = cmp.Or(err, estimateErr); err != nil {
		return err
	}
	grouper.flush()
	c.heading(found, layout.header())
	lines.drain(c.println)
	return nil
}

// loadExpectedStart asks when a waiting job is expected to start.
func (s *session) loadExpectedStart(j *job) error {
	why, err := call(s, api.JobWhy, api.JobRequest{ID: j.ID})
	if j.expected = why.ExpectedStart; model.KindOf(err) == model.NotFound {
		return nil
	}
	return err
}

// list visits the wanted jobs, and reports whether there were any.
func (c *squeue) list(visit func(*job)) (found bool, err error) {
	c.onlyRecent(c.now)
	err = c.eachJob(&c.query, func(j *job) {
		if found = true; matchesFilter(c.states, j.state) {
			visit(j)
		}
	})
	if err != nil || found || len(c.ids) != 1 {
		return found, err
	}
	if known, err := c.isKnown(c.ids[0]); !known {
		return false, cmp.Or(err, error(invalidJobID))
	}
	return false, nil
}

func (c *squeue) heading(found bool, header string) {
	if !found && c.unknownUser != "" {
		c.note("squeue: error: Invalid user: " + c.unknownUser)
	}
	if !c.noHeader {
		c.writeHeader(header, c.long || c.iterate != "", c.namesCluster)
	}
}

func (s *session) writeHeader(header string, dated, namesCluster bool) {
	if dated {
		s.zoneErr = zone.Check()
		s.println(s.now.Format("Mon Jan 02 15:04:05 2006"))
	}
	if namesCluster {
		s.println("CLUSTER: " + option.Cluster)
	}
	s.println(header)
}

func (c *squeue) showSteps() error {
	fields := c.stepFields()
	layout, err := parseLayout(fields, cmp.Or(c.format, "%.15i %.8j %.9P %.8u %.9M %N"), c.longFormat)
	if err != nil {
		return err
	}
	layout.untruncated = durationCodes
	lines, err := newSorter(fields, cmp.Or(c.sort, "P,i"), func(code byte) func(record) string {
		return ifElse(code == 'M', func(r record) string { return number(int64(r.elapsed(c.now))) }, nil)
	})
	if err != nil {
		return err
	}
	found, err := c.list(func(j *job) {
		for _, step := range j.steps() {
			if r := (record{j, step}); step.EndTime == nil && matchesFilter(c.stepsOf(j), step.id) {
				lines.add(r, layout.line(r))
			}
		}
	})
	if err != nil {
		return err
	}
	c.heading(found, layout.header())
	lines.drain(c.println)
	return nil
}
