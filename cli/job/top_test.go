package job_test

import (
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/cli/clitest"
	"xce/fsm/model"
)

func runningJobs() []api.Job {
	job := func(id string, use *api.Use) api.Job {
		return api.Job{ID: id, State: model.Runs, User: "ann", Name: "x", Slots: 1, Tasks: 1, Hosts: []string{"a"}, RunTime: 60, StartTime: new(time.Now()), Use: use}
	}
	stale, busy := job("1", &api.Use{Slots: 1, Unmeasured: []string{"a"}}), job("2", &api.Use{
		Slots: 4, Mem: 1 << 30, CPUNow: new(2.5), CPUEfficiency: new(0.5), MemEfficiency: new(0.25),
	})
	stale.CPUTime = 12
	busy.CPUTime, busy.PeakMem, busy.MemNow, busy.TimeLimit = 120, 256<<20, new(int64(100<<20)), new(api.Seconds(600))
	return []api.Job{stale, busy, job("3", nil)}
}

func TestTop(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobList, api.ListReply{Jobs: runningJobs()})
	clitest.Equal(t, f.Expect(0, "", "job top --user ann --host a"), ""+
		"ID  STATE  USER  TIME  SLOTS  CPU_NOW  CPU_TIME  CPU%  MEM     MEM_NOW   PEAK_MEM  MEM%  HOSTS  NAME\n"+
		"2   RUN    ann   1m    4      2.50     2m        50%   1.00GB  100.00MB  256.00MB  25%   a      x\n"+
		"1   RUN    ann   1m    1      ?        ?         ?     -       ?         ?         -     a      x\n"+
		"3   RUN    ann   1m    1      ?        ?         ?     -       ?         ?         -     a      x\n")
	if request := requests()[len(requests())-1]; request.User != "ann" || request.Host != "a" || !request.Expand || len(request.States) != 2 {
		t.Errorf("it asked for %+v", request)
	}
	clitest.Equal(t, f.Expect(0, "", "job top --sort id --no-header")[:2], "1 ")
}

func TestShowSaysWhatWasUsed(t *testing.T) {
	for i, want := range []string{
		"CPU time: at least 12s Peak memory: unknown Unmeasured: no recent figures from a Hosts",
		"CPU time: 2m CPU now: 2.50 processors busy Memory now: 100.00 MB Peak memory: 256.00 MB " +
			"Request used: CPU: 50% of 4 slots memory: 25% of 1.00 GB time: 10% of 10m",
	} {
		f := clitest.NewAgent(t)
		clitest.Always(f, api.JobShow, runningJobs()[i])
		if page := strings.Join(strings.Fields(f.Expect(0, "", "job show 1")), " "); !strings.Contains(page, want) {
			t.Errorf("no %q in %q", want, page)
		}
	}
}
