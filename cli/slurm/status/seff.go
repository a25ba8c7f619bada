package status

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"xce/agent/api"
	"xce/cli/render"
	"xce/cli/slurm/option"
	"xce/fsm/model"
	"xce/fsm/model/units"
)

// The statuses that Slurm's seff has besides 0 and 1.
const (
	seffNotFound   = 2
	seffWholeArray = 3
)

func (s *session) seff(args []string) error {
	if slices.Contains(args, "-v") { // the other commands' -V
		args = []string{"--version"}
	}
	operands, err := s.parse(args, "JOBID", refuse("d|debug"))
	if err != nil {
		return err
	}
	if len(operands) != 1 {
		return bareError("Usage: seff [OPTION]... JOBID")
	}
	q := query{finished: true, expired: true}
	if err := q.addIDs(operands); err != nil {
		return err
	}
	if q.steps != nil {
		return fmt.Errorf("%.60s is a step; give its job's id, or use sacct", operands[0])
	}
	// Slurm gives an array's own id to its last element.
	var last *job
	if err := s.eachJob(&q, func(j *job) { last = j }); err != nil {
		return err
	}
	switch {
	case last == nil:
		s.status = seffNotFound
		return bareError("Job not found.")
	case last.expired:
		s.status = seffNotFound
		return bareError("Job not found. Its record has expired.")
	case last.Array != nil:
		s.status = seffWholeArray
		return bareError(fmt.Sprintf("Badly formatted array jobid %s; name one element, as in %[1]s_1", last.base))
	}
	s.writeEfficiency(last)
	return nil
}

func (s *session) writeEfficiency(j *job) {
	s.println("Job ID: " + j.ownID())
	if j.indexes != "" {
		s.println("Array Job ID: " + j.ID)
	}
	s.println("Cluster: " + option.Cluster)
	s.println("User/Group: " + render.Safe(j.User+"/"+s.groupName(j.GID)))
	state := ifElse(j.state == completing, running, j.state)
	s.println("State: " + string(state) + ifElse(state == pending || state == running, "", fmt.Sprintf(" (exit code %d)", j.recordedExit().status)))
	if j.cpus() == 1 {
		s.println("Cores: 1")
	} else {
		s.println("Nodes: " + number(j.nodes()))
		s.println("Cores per node: " + number(j.cpus()/j.nodes()))
	}
	switch {
	case state == pending:
		s.println("Efficiency not available for jobs in the PENDING state.")
		return
	case j.StartTime != nil && (!j.measured() || j.Use != nil && len(j.Use.Unmeasured) > 0):
		s.println("Job Wall-clock time: " + formatDuration(j.RunTime))
		s.println("Efficiency not available, since figures from its hosts are missing.")
		return
	}

	slotTime := j.RunTime * api.Seconds(j.cpus())
	cpuPart := float64(j.CPUTime) / cmp.Or(float64(slotTime), 1)
	if j.Use != nil && j.Use.CPUEfficiency != nil {
		cpuPart = *j.Use.CPUEfficiency // which allows for the age of the samples
	}
	s.println("CPU Utilized: " + formatDuration(api.Seconds(math.Round(float64(j.CPUTime)))))
	s.println(fmt.Sprintf("CPU Efficiency: %.2f%% of %s core-walltime", 100*cpuPart, formatDuration(slotTime)))
	s.println("Job Wall-clock time: " + formatDuration(j.RunTime))

	// On several hosts the peaks are known only task by task, and need not have come at once.
	used, estimated := j.PeakMem, false
	for _, st := range j.Steps {
		if st.Use != nil && len(st.Hosts) > 1 && st.Use.SumOfPeaks > used {
			used, estimated = st.Use.SumOfPeaks, true
		}
	}
	var given int64
	for _, share := range j.Allocation {
		given += cmp.Or(share.Resources[model.Mem], share.MemCap)
	}
	each := seffSize(given/j.nodes()) + "/node"
	if j.Mem > 0 && j.cpus() > j.nodes() {
		each = seffSize(given/j.cpus()) + "/core"
	}
	s.println("Memory Utilized: " + seffSize(used) + ifElse(estimated, " (estimated maximum)", ""))
	s.println(fmt.Sprintf("Memory Efficiency: %.2f%% of %s (%s)", ifElse(given > 0, 100*float64(used)/float64(given), 0), seffSize(given), each))
	if state == running {
		s.println("WARNING: Efficiency statistics may be misleading for RUNNING jobs.")
	}
}

func seffSize(bytes int64) string {
	return ifElse(bytes == 0, "0.00 MB", units.Size(max(bytes, 1024)))
}
