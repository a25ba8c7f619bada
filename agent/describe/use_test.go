package describe

import (
	"testing"
	"time"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/fsm/state"
)

// sampled is a cluster whose workers have 1000 bytes of memory each, with the leader's samples.
type sampled struct {
	cluster
	samples map[string]model.HostSamples
}

func newSampled(t *testing.T) sampled {
	c := sampled{newestCluster(t), map[string]model.HostSamples{}}
	offer := &model.Offer{Format: model.NewestFormat, Capacity: model.AmountsOf(map[string]int64{model.Slots: 2, model.Mem: 1000})}
	for _, name := range []string{"w1", "w2"} {
		c.do(&state.Report{Worker: name, Incarnation: 1, Sequence: c.Index, Offer: offer})
	}
	return c
}

func onBothHosts(spec *model.Spec) {
	spec.Request.Hosts, spec.Request.Tasks, spec.Spread = 2, 2, model.EachHost
	spec.Request.PerTask = spec.Request.PerTask.With(model.Mem, 400)
}

func (c sampled) report(host string, status model.Status) {
	c.do(&state.Report{Worker: host, Incarnation: 1, Sequence: c.Index, Tasks: []model.Status{status}})
}

// sample has each task of a host running, and sampled just now after using half a processor since it began.
func (c sampled) sample(host string, mem, peak int64) {
	var samples model.HostSamples
	for task := range c.Fork().TasksOn(host) {
		c.report(host, model.Status{ID: task.ID, Phase: model.Running})
		age := c.Now.Sub(c.Step(task.ID.Run.Ref, task.ID.Step).Started)
		samples.Tasks = append(samples.Tasks, model.RatedSample{MilliCores: 500, Sample: model.Sample{
			ID: task.ID, Used: model.Consumption{CPU: age / 2, PeakMem: peak}, Mem: mem, RunPeak: peak, Elapsed: age,
		}})
	}
	c.samples[host] = samples
}

func (c sampled) show(id string) api.Job {
	return must(c.jobs().WithSamples(func(host string) model.HostSamples { return c.samples[host] }).Show(must(ParseID(id))))
}

func TestUseOfAJobOnSeveralHosts(t *testing.T) {
	c := newSampled(t)
	c.submit("", onBothHosts)
	c.schedule()
	wantJSON(t, c.show("1"), `"mem_now":null`, `"cpu_now":null,"cpu_efficiency":null,"mem_efficiency":null,"unmeasured":["w1","w2"]`)
	c.pass(time.Minute)
	c.sample("w1", 50, 100)
	c.sample("w2", 70, 80)
	wantJSON(t, c.show("1"), `"peak_mem":100,"cpu_time":60,"mem_now":70`, `{"slots":2,"mem":400,"cpu_now":1,"cpu_efficiency":0.5,"mem_efficiency":0.25}`,
		`"sum_of_peaks":180,"max_peak":100,"max_rank":0,"max_host":"w1","mem_now":120,"running":2`)
	c.pass(10 * time.Second)
	wantJSON(t, c.show("1"), `"cpu_time":60`, `"cpu_efficiency":0.5,`)

	for _, ofW2 := range []model.HostSamples{{Tasks: c.samples["w2"].Tasks, Age: time.Minute}, {}} {
		c.samples["w2"] = ofW2
		wantJSON(t, c.show("1"), `"mem_now":null,"use"`, `"cpu_now":null,"cpu_efficiency":null,"mem_efficiency":null,"unmeasured":["w2"]`, `"mem_now":null,"running"`)
	}

	// The sample of a task that has ended is not counted beside its record.
	c.sample("w2", 70, 80)
	ended := model.Status{ID: model.TaskID{Run: c.Run(model.Ref{Job: 1}).ID}, Phase: model.Ended, Outcome: model.Exited}
	ended.Used = model.Consumption{CPU: 40 * time.Second, PeakMem: 120}
	c.report("w1", ended)
	wantJSON(t, c.show("1"), `"peak_mem":120,"cpu_time":75,"mem_now":70`)
	ended.ID.Rank, ended.Used = 1, model.Consumption{CPU: 30 * time.Second, PeakMem: 200}
	c.report("w2", ended)
	wantJSON(t, c.show("1"), `"peak_mem":200,"cpu_time":70,"mem_now":null`, `"cpu_now":null,"cpu_efficiency":0.5,"mem_efficiency":0.5}`,
		`"min_cpu_time":30,"min_cpu_rank":1,"min_cpu_host":"w2","sum_of_peaks":320,"max_peak":200,"max_rank":1,"max_host":"w2"`)
}

func TestUseOfAnArray(t *testing.T) {
	c := newSampled(t)
	c.submit("1-5")
	c.schedule()
	c.pass(time.Minute)
	c.sample("w1", 50, 100)
	c.sample("w2", 70, 80)
	c.end("1_1", model.Status{Outcome: model.Exited, Used: model.Consumption{CPU: 30 * time.Second, PeakMem: 110}})
	c.schedule() // the last element has no sample yet, and hides nothing
	wantJSON(t, c.show("1"), `"peak_mem":110,"cpu_time":120,"mem_now":70`, `"cpu_now":1.5,"cpu_efficiency":0.5,`)
	wantJSON(t, c.show("1_1"), `"peak_mem":110,"cpu_time":30,"mem_now":null`, `"use":{"tasks":1,"cpu_time":30`)
	if c.Step(model.Ref{Job: 1}, 0).Used != nil {
		t.Error("a run's only task has its figures stored twice")
	}
}

func TestEachStepHasItsOwnUse(t *testing.T) {
	for format, c := range map[uint8]sampled{model.Format1: {cluster: newCluster(t)}, model.Format2: newSampled(t)} {
		c.submit("")
		c.schedule()
		run := c.Run(model.Ref{Job: 1})
		c.do(&state.Once{By: ann, Command: &state.StartStep{Target: model.Target{Job: 1}, Spread: model.EachHost, Launch: c.Job(1).Launch}})
		for _, status := range []model.Status{
			{ID: model.TaskID{Run: run.ID, Step: 1}, Used: model.Consumption{CPU: 9 * time.Second, PeakMem: 310}, OwnPeak: 300},
			{ID: model.TaskID{Run: run.ID}, Used: model.Consumption{CPU: time.Second, PeakMem: 310}, OwnPeak: 10},
		} {
			status.Phase, status.Outcome = model.Ended, model.Exited
			c.report(run.Allocation.Shares[0].Host, model.StatusesFor(format, []model.Status{status})[0])
		}
		job := c.show("1")
		wantJSON(t, job, `"peak_mem":310,"cpu_time":10`)
		if format == model.Format2 {
			wantJSON(t, job.Steps[0].Use, `"cpu_time":1,`, `"max_peak":10,`)
			wantJSON(t, job.Steps[1].Use, `"cpu_time":9,`, `"max_peak":300,`)
		} else if wantJSON(t, job.Steps[0].Use, `"cpu_time":10,`, `"max_peak":310,`); job.Steps[1].Use != nil {
			t.Errorf("the first format stores %+v", job.Steps[1].Use)
		}
	}
}

func TestSurroundingsAreForTheOwner(t *testing.T) {
	c := newestCluster(t)
	binding, container := &model.Binding{Mode: model.BindNone, CPU: "map_cpu", CPUList: []string{"1"}}, &model.Container{Image: "/secret.sif"}
	container.Mounts = []model.Mount{{Source: "/secret", Target: "/mnt", ReadOnly: true}}
	c.submit("", func(spec *model.Spec) {
		spec.Launch.Binding, spec.Launch.Container, spec.Launch.MPI = binding, container, model.MPIPMIx
	})
	wantJSON(t, c.show("1"), `"cpu_bind":"none","binding":{"cpu":"map_cpu","cpu_list":["1"]},"mpi":"pmix"`,
		`"container":{"image":"/secret.sif","mounts":[{"source":"/secret","target":"/mnt","read_only":true}]}`)
	wantNoSecret(t, must(JobsOf(c.State, c.Now, &bob).Show(model.Target{Job: 1})))
}
