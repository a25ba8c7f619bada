package jobs

import (
	"fmt"
	"slices"
	"strings"

	"xce/agent/api"
	"xce/cli/compat/getopt"
	"xce/cli/compat/table"
	"xce/cli/slurm/option"
	"xce/cli/slurm/report"
	"xce/fsm/model"
)

// sstatDefaultFormat has Slurm's columns in Slurm's order, since scripts cut them out by number.
const sstatDefaultFormat = "JobID,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages," +
	"MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ConsumedEnergy," +
	"MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite," +
	"TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageInTot," +
	"TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot"

type sstat struct {
	*report.Session
	query
	style  report.TableOptions
	format []string

	allSteps, noConvert, listFields bool
}

// Sstat is the sstat command.
func Sstat(s *report.Session, args []string) error {
	c := sstat{Session: s}
	var ids []string
	operands, err := c.Parse(args, report.Syntax{Operands: "-j JOB[.STEP],...", Flags: c.style.FlagsAnd(
		report.List("j|jobs", &ids), getopt.Bool("a|allsteps", &c.allSteps), report.List("o|format|fields", &c.format),
		getopt.Bool("e|helpformat", &c.listFields), getopt.Bool("noconvert", &c.noConvert),
	), Refused: "i|pidformat v|verbose"})
	if err != nil {
		return err
	}
	if c.listFields {
		listFields(s, c.fields())
		return nil
	}
	if err := c.addIDs(append(ids, option.SplitList(strings.Join(operands, ","))...)); err != nil {
		return err
	}
	if len(c.ids) == 0 {
		return report.BareError("sstat: error: You didn't give me any jobs to stat.")
	}
	return c.show()
}

// show prints an error for a job or step that is not running, but still succeeds, as in Slurm.
func (c *sstat) show() error {
	userChoseColumns := len(c.format) > 0
	layout, err := recordTable(c.Session, c.style, c.fields(), report.If(userChoseColumns, c.format, option.SplitList(sstatDefaultFormat)), userChoseColumns)
	if err != nil {
		return err
	}
	c.inStates = []api.State{model.Runs, model.Susp}
	shown := map[string]bool{}
	err = c.eachJob(c.Session, func(j *job) {
		for _, st := range c.runningSteps(j) {
			for _, id := range []string{j.ID, j.arrayID, j.slurmID()} {
				shown[id], shown[id+"."+st.id] = true, true
			}
			if st.Use == nil || st.Use.MemNow == nil {
				c.Note(fmt.Sprintf("sstat: warning: there are no recent figures for %s.%s", j.ID, st.id))
				st.Use = nil
			}
			c.Println(layout.Line(record{j, st}))
		}
	})
	if err != nil {
		return err
	}
	for _, id := range slices.DeleteFunc(c.ids, func(id string) bool { return strings.Contains(id, "[") }) {
		if c.steps[id] == nil && !shown[id] {
			c.Note("sstat: error: No steps running for job " + id)
		}
		for _, step := range slices.DeleteFunc(c.steps[id], func(step string) bool { return shown[id+"."+step] }) {
			c.Note(fmt.Sprintf("sstat: error: StepId=%s.%s not found running.", id, step))
		}
		delete(c.steps, id)
		shown[id] = true
	}
	return nil
}

// runningSteps returns the steps to show. By default that is the first step that srun started, or else the batch step.
func (c *sstat) runningSteps(j *job) []*step {
	if j.ElementID != 0 && !c.allSteps && !c.namedIDs[j.ID] && !c.namedIDs[j.slurmID()] && c.namedIDs[j.arrayID] {
		return nil // without --allsteps, an array's id means only its last element
	}
	wanted := c.stepsOf(j)
	steps := slices.DeleteFunc(j.steps(), func(st *step) bool { return st.EndTime != nil || !report.Matches(wanted, st.id) })
	if wanted != nil || c.allSteps || len(steps) == 0 {
		return steps
	}
	first := max(0, slices.IndexFunc(steps, func(st *step) bool { return st.id != batchStep }))
	return steps[first : first+1]
}

func (c *sstat) fields() []table.Field[record] {
	formatSize := func(bytes int64) string { return report.If(c.noConvert, report.Number(bytes), report.Size(bytes, 'K')) }
	meanNow := func(u *api.StepUse) (average, total int64) { return *u.MemNow / int64(u.Running), *u.MemNow }
	return sortByName(append(usageFields(formatSize, meanNow), []table.Field[record]{
		report.Column("JobID", -12, func(r record) string { return r.withStepSuffix(report.If(r.ElementID == 0, r.ID, r.slurmID())) }),
		report.Column("Nodelist", 20, func(r record) string { return report.HostList(r.hosts()) }),
		report.Column("NTasks", 8, func(r record) string { return report.Number(r.step.Tasks) }),
	}...))
}
