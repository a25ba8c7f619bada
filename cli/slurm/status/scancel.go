package status

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"syscall"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// idsPerCall keeps a control well within one log entry.
const idsPerCall = 10_000

type scancel struct {
	*session
	query
	states                           []jobState
	signal                           int32 // 0 to cancel
	batch, full, quiet, verbose, own bool
}

func (s *session) scancel(args []string) error {
	c := scancel{session: s}
	var states, ids []string
	operands, err := s.parse(args, "[JOB[_INDEX][.STEP]]...", []flag{
		list("u|user", &c.users).or("SCANCEL_USER"), toggle("me", &c.own), list("n|name|jobname", &c.names).or("SCANCEL_NAME"),
		list("p|partition", &c.partitions).or("SCANCEL_PARTITION"), list("A|account", &c.accounts).or("SCANCEL_ACCOUNT"),
		list("q|qos", &c.qos).or("SCANCEL_QOS"), list("wckey", &c.wckeys).or("SCANCEL_WCKEY"), list("w|nodelist", &c.nodes),
		list("t|state", &states).or("SCANCEL_STATE"), toggle("b|batch", &c.batch), toggle("f|full", &c.full),
		toggle("Q|quiet", &c.quiet), toggle("v|verbose", &c.verbose), clusters(new(bool)), given("ctld"), given("H|hurry"),
		newFlag("s|signal=", func(value string) (err error) { c.signal, err = option.ParseSignal(value); return err }),
	}, refuse("i|interactive R|reservation= sibling="))
	if err != nil {
		return err
	}
	for _, operand := range operands {
		if ids = append(ids, option.SplitList(operand)...); len(ids) == 0 {
			return fmt.Errorf("%s: it is empty", "Invalid job id")
		}
	}
	if c.states, err = parseStates(states); err != nil {
		return err
	}
	if i := slices.IndexFunc(c.states, jobState.ended); i >= 0 {
		return fmt.Errorf("%s: %s; use PENDING, RUNNING or SUSPENDED", "Invalid job state specified", c.states[i])
	}
	if err := cmp.Or(c.addIDs(ids), c.expandNodes()); err != nil {
		return err
	}
	const sigKill = int32(syscall.SIGKILL)
	if c.batch = c.batch && !c.full; c.batch {
		c.signal = cmp.Or(c.signal, sigKill) // only the script is killed, so the job fails
	} else if c.signal == sigKill {
		c.signal = 0
	}
	return c.run()
}

func (c *scancel) run() error {
	filtered := c.own || len(slices.Concat(c.users, c.names, c.partitions, c.accounts, c.qos, c.wckeys, c.nodes))+len(c.states) > 0
	switch {
	case !filtered && len(c.ids) == 0:
		return verbatim("scancel: error: No job identification provided")
	case !filtered && c.signal == 0 && len(c.steps) == 0:
		return c.control(api.ControlRequest{Action: model.ActionKill}, c.ids)
	case c.own || len(c.users)+len(c.ids) == 0 && os.Getuid() != 0:
		c.users = []string{option.Me()}
	}
	var stranger string
	c.users, stranger = userNames(c.users)
	c.inStates = sources(c.states)
	var jobs []*job
	seen := map[string]bool{}
	err := c.eachJob(&c.query, func(j *job) {
		if seen[j.base], seen[j.ownID()] = true, true; allows(c.states, j.state) {
			jobs = append(jobs, j)
		}
	})
	switch {
	case err != nil:
		return err
	case len(seen) == 0 && stranger != "":
		return errors.New("Invalid user name: " + stranger)
	}
	for _, id := range either(filtered, nil, c.ids) {
		if target, _ := model.ParseTarget(id); !seen[target.Job.String()] {
			c.fault(id, "Invalid job id specified", c.signal != 0 || c.steps[id] != nil)
		}
	}
	return c.act(jobs, !filtered)
}

// act cancels or signals jobs or their steps. Those that cannot take a signal are a fault only if they were named.
func (c *scancel) act(jobs []*job, named bool) error {
	ids := map[audience][]string{}
	for _, j := range jobs {
		switch steps := c.stepsOf(j); {
		case j.state == pending && c.batch && c.signal == int32(syscall.SIGKILL) && steps == nil:
			if err := c.control(api.ControlRequest{Action: model.ActionKill}, []string{j.ID}); err != nil {
				return err
			}
		case j.state == pending && (c.signal != 0 || steps != nil):
			if named && (j.indexes == "" || len(jobs) == 1) {
				c.fault(j.ID, "Job is pending execution", true)
			}
		case steps != nil:
			if err := c.actOnSteps(j, steps); err != nil {
				return err
			}
		case c.batch && !hasScript(j):
			c.fault(j.ID, "Job script not specified", true)
		case c.signal != 0:
			ids[c.audienceIn(j)] = append(ids[c.audienceIn(j)], j.ID)
		case len(c.states)+len(c.nodes)+len(c.ids)+len(c.partitions)+len(c.accounts) == 0:
			// The whole array, whatever has started or been requeued meanwhile. Elements may differ in those five.
			ids[everyProcess] = append(ids[everyProcess], j.base)
		default:
			ids[everyProcess] = append(ids[everyProcess], j.ID)
		}
	}
	for _, to := range slices.Sorted(maps.Keys(ids)) {
		request := api.ControlRequest{Action: either(c.signal == 0, model.ActionKill, model.ActionSignal), Signal: c.signal, Aim: to.aim(c.signal)}
		if err := c.control(request, slices.Compact(ids[to])); err != nil {
			return err
		}
	}
	return nil
}

// audience is those of a job's processes that a signal is for.
type audience int

const (
	everyProcess audience = iota
	everyTask
	laterSteps
	scriptAlone
	scriptAndChildren // which include srun, and that passes the signal on or ends its step
)

func hasScript(j *job) bool {
	return j.Frontend != string(model.Srun) && j.Frontend != string(model.Salloc)
}

func (c *scancel) audienceIn(j *job) audience {
	switch frontend := model.Frontend(j.Frontend); {
	case c.batch:
		return scriptAlone
	case frontend == "":
		return everyProcess
	case frontend == model.Srun:
		return everyTask
	case frontend == model.Sbatch && c.full:
		return scriptAndChildren
	}
	return laterSteps
}

func (a audience) aim(signal int32) model.Aim {
	switch a {
	case everyTask:
		return model.Aim{}.AsSlurm(signal)
	case laterSteps:
		return model.Aim{Execs: true}.AsSlurm(signal)
	case scriptAlone, scriptAndChildren:
		return model.Aim{Step: new(uint32(0)), Alone: a == scriptAlone}
	}
	return model.Aim{}
}

func (c *scancel) actOnSteps(j *job, wanted []string) error {
	steps := j.steps()
	for _, id := range wanted {
		var err error
		switch i := slices.IndexFunc(steps, func(st *step) bool { return st.id == id && st.EndTime == nil }); {
		case i < 0:
			c.fault(j.ID+"."+id, "Invalid job id specified", true)
		case c.signal != 0:
			aim := model.Aim{Step: &steps[i].Number}.AsSlurm(c.signal)
			aim.Alone = aim.Alone && (id != batchStep || !c.full)
			err = c.control(api.ControlRequest{Action: model.ActionSignal, Signal: c.signal, Aim: aim}, []string{j.ID})
		case id == batchStep:
			err = c.control(api.ControlRequest{Action: model.ActionKill}, []string{j.ID})
		default:
			err = c.killStep(j.ID, steps[i].Number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// killStep gives no grace, as Slurm gives none to a step.
func (c *scancel) killStep(id string, number uint32) error {
	placement, err := call(c.session, api.StepWait, api.StepWaitRequest{StepID: api.StepID{ID: id}})
	if err == nil && placement.Serial != 0 {
		_, err = call(c.session, api.StepKill, api.StepKillRequest{StepID: api.StepID{ID: id, Serial: placement.Serial, Step: number}, Force: true})
	}
	if number == 0 && model.KindOf(err) == model.Invalid { // until all controllers are upgraded, it ends only with its job
		return c.control(api.ControlRequest{Action: model.ActionKill}, []string{id})
	}
	return err
}

func (c *scancel) control(request api.ControlRequest, ids []string) error {
	for _, id := range either(c.verbose, ids, nil) {
		c.note("scancel: " + either(c.signal == 0, "Terminating job ", "Signal "+number(c.signal)+" to job ") + id)
	}
	for request.IDs = range slices.Chunk(ids, idsPerCall) {
		reply, err := call(c.session, api.JobControl, request)
		if err != nil {
			return err
		}
		for _, refusal := range reply.Refused {
			line := "scancel: error: Kill job error: " + refusal.Message
			if refusal.Kind != model.NotFound {
				c.complain(line)
			} else if c.verbose {
				c.note(line)
			}
		}
	}
	return nil
}

// fault reports a job that is not there to act on. As in Slurm, cancelling one is no failure.
func (c *scancel) fault(id, cause string, fails bool) {
	line := "scancel: error: Kill job error on job id " + id + ": " + cause
	if fails && !c.quiet {
		c.complain(line)
	} else if c.verbose {
		c.note(line)
	}
}
