package status

import (
	"fmt"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// sstatDefaultFormat has Slurm's columns in Slurm's order, since scripts cut them out by number.
const sstatDefaultFormat = "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages," +
	"MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy," +
	"MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite," +
	"TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot," +
	"TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"

type sstat struct {
	*session
	query
	style  tableStyle
	format []string

	allSteps, noConvert, listFields bool
}

func (s *session) sstat(args []string) error {
	c := sstat{session: s}
	var ids []string
	operands, err := c.parse(args, "-j JOB[.STEP],...", c.style.flags(), []flag{
		list("j|jobs", &ids), toggle("a|allsteps", &c.allSteps), list("o|format|fields", &c.format),
		toggle("e|helpformat", &c.listFields), toggle("noconvert", &c.noConvert),
	}, refuse("i|pidformat v|verbose"))
	if err != nil {
		return err
	}
	if c.listFields {
		s.listFields(c.fields())
		return nil
	}
	if err := c.addIDs(append(ids, option.SplitList(strings.Join(operands, ","))...)); err != nil {
		return err
	}
	if len(c.ids) == 0 {
		return bareError("sstat: error: You didn't give me any jobs to stat.")
	}
	return c.show()
}

// show goes on past a job that has no such step running, and then still succeeds, as in Slurm.
func (c *sstat) show() error {
	named := len(c.format) > 0
	table, err := c.recordTable(c.style, c.fields(), ifElse(named, c.format, option.SplitList(sstatDefaultFormat)), named)
	if err != nil {
		return err
	}
	table.writeHeader(c.session)
	c.inStates = []api.State{model.Runs, model.Susp}
	shown := map[string]bool{}
	err = c.eachJob(&c.query, func(j *job) {
		for _, st := range c.runningSteps(j) {
			for _, id := range []string{j.ID, j.base, j.ownID()} {
				shown[id], shown[id+"."+st.id] = true, true
			}
			if st.Use == nil || st.Use.MemNow == nil {
				c.note(fmt.Sprintf("sstat: warning: there are no recent figures for %s.%s", j.ID, st.id))
				st.Use = nil
			}
			c.println(table.line(record{j, st}))
		}
	})
	if err != nil {
		return err
	}
	for _, id := range slices.DeleteFunc(c.ids, func(id string) bool { return strings.Contains(id, "[") }) {
		if c.steps[id] == nil && !shown[id] {
			c.note("sstat: error: No steps running for job " + id)
		}
		for _, step := range slices.DeleteFunc(c.steps[id], func(step string) bool { return shown[id+"."+step] }) {
			c.note(fmt.Sprintf("sstat: error: StepId=%s.%s not found running.", id, step))
		}
		delete(c.steps, id)
		shown[id] = true
	}
	return nil
}

// runningSteps gives by default the first that srun started, or else the batch script's.
func (c *sstat) runningSteps(j *job) []*step {
	if j.ElementID != 0 && !c.allSteps && !c.named[j.ID] && !c.named[j.ownID()] && c.named[j.base] {
		return nil // here an array's id is that of its last element
	}
	wanted := c.stepsOf(j)
	steps := slices.DeleteFunc(j.steps(), func(st *step) bool { return st.EndTime != nil || !matchesFilter(wanted, st.id) })
	if wanted != nil || c.allSteps || len(steps) == 0 {
		return steps
	}
	first := max(0, slices.IndexFunc(steps, func(st *step) bool { return st.id != batchStep }))
	return steps[first : first+1]
}

func (c *sstat) fields() []tableField[record] {
	formatSize := func(bytes int64) string { return ifElse(c.noConvert, number(bytes), size(bytes, 'K')) }
	meanNow := func(u *api.StepUse) (average, total int64) { return *u.MemNow / int64(u.Running), *u.MemNow }
	return byName(append(useFields(formatSize, meanNow), []tableField[record]{
		{"JobID", -12, func(r record) string { return r.withStep(ifElse(r.ElementID == 0, r.ID, r.ownID())) }},
		{"Nodelist", 20, func(r record) string { return hostList(r.hosts()) }},
		{"NTasks", 8, func(r record) string { return number(r.step.Tasks) }},
	}...))
}
