package leader

import (
	"reflect"
	"strings"
	"testing"

	"xce/fsm/model"
	"xce/fsm/state"
)

// cluster is a leader of some format, with the workers w1 and w2.
type cluster struct {
	*testing.T
	workers  *Workers
	view     *state.State
	sequence uint64
}

func newCluster(t *testing.T, format uint8) *cluster {
	c := &cluster{T: t, view: state.New()}
	c.log(&state.Elected{})
	c.log(&state.Enroll{Node: model.Node{Name: "c1", Role: model.RoleController, Format: format}})
	c.workers = NewWorkers(c.view, 0)
	for _, name := range []string{"w1", "w2"} {
		c.log(&state.Enroll{Node: model.Node{Name: name, Role: model.RoleWorker}})
		c.sync(name, offerOf(model.Format2))
	}
	return c
}

func offerOf(format uint8) model.Offer {
	return model.Offer{Format: format, Capacity: model.AmountsOf(map[string]int64{model.Slots: 4, model.Mem: 8 << 30})}
}

func (c *cluster) log(command state.Command) {
	c.Helper()
	if err := c.view.CheckFormat(command); err != nil {
		c.Fatal(err)
	}
	if results, _ := c.view.Apply(c.view.Index+1, 1, []state.Command{command}); results[0].Refusal != nil {
		c.Fatal(results[0].Refusal)
	}
}

// sync makes a worker's call, and also reports whether it was logged.
func (c *cluster) sync(worker string, offer model.Offer, tasks ...model.Status) (*model.SyncReply, bool) {
	c.Helper()
	c.sequence++
	call := &model.SyncRequest{Worker: worker, Incarnation: 1, Sequence: c.sequence, Offer: offer, Tasks: tasks}
	report, err := c.workers.receive(c.view, call, 0)
	if err != nil {
		c.Fatal(err)
	} else if report != nil {
		c.log(report)
	}
	reply, err := c.workers.reply(c.view, call, true)
	if err != nil {
		c.Fatal(err)
	}
	return reply, report != nil
}

// start runs a job on both workers, with its command on the first.
func (c *cluster) start(mem int64, launch *model.Launch) {
	c.Helper()
	request := &model.Request{Hosts: 2, Tasks: 2, PerTask: model.Amounts{{Name: model.Slots, N: 1}}.With(model.Mem, mem)}
	c.log(&state.Submit{Spec: model.Spec{Request: request, Launch: launch}})
	c.log(&state.Schedule{Start: []state.Start{{Ref: model.Ref{Job: c.view.LastJob}, Parts: []state.HostTasks{{Host: "w1", Tasks: 1}, {Host: "w2", Tasks: 1}}}}})
}

func TestAnOldHostIsSentNothingNew(t *testing.T) {
	c := newCluster(t, model.Format2)
	policy := *c.view.Policy
	policy.Queues = []model.Queue{policy.Queues[0]}
	policy.Queues[0].MaxMem = 1 << 30
	c.log(&state.SetPolicy{Policy: &policy})
	launch := &model.Launch{Env: model.TextOf("A=1"), UserSetTmpDir: true, Ulimits: model.UlimitsText([]model.Ulimit{{Name: "core"}})}
	c.start(0, launch)

	reply, _ := c.sync("w1", offerOf(model.Format2))
	memCap := reply.Tasks[0].Placement.MemCap
	if memCap == 0 || reply.Tasks[0].Placement.Share.Amounts.Get(model.Mem) != 0 || reply.Launches[0].Launch != launch {
		t.Errorf("a new host got %+v and %+v", reply.Tasks[0].Placement, reply.Launches[0].Launch)
	}
	reply, _ = c.sync("w1", offerOf(0))
	if format := model.FormatOf(reply); format != model.Format1 {
		t.Errorf("an old host got a reply of format %d", format)
	}
	if mem, env := reply.Tasks[0].Placement.Share.Amounts.Get(model.Mem), reply.Launches[0].Launch.Env.String(); mem != memCap || env != "A=1\x00TMPDIR=/tmp" {
		t.Errorf("an old host got a cap of %d, and the environment %q", mem, env)
	}
}

func TestAHostThatHasGoneBackStartsNothingWithoutItsNamedLimits(t *testing.T) {
	c := newCluster(t, model.Format2)
	c.start(0, &model.Launch{Ulimits: model.UlimitsText([]model.Ulimit{{Name: "core", Named: true}})})
	if reply, _ := c.sync("w1", offerOf(0)); !reply.Tasks[0].Control.Kill || model.FormatOf(reply) != model.Format1 {
		t.Errorf("got %+v", reply)
	}
}

func TestAHostWithNoTaskIsToldWhatItHolds(t *testing.T) {
	c := newCluster(t, model.Format2)
	c.start(1<<30, &model.Launch{})
	want := []model.Holding{{Run: c.view.Run(model.Ref{Job: 1}).ID, Mem: 1 << 30}}
	if reply, _ := c.sync("w2", offerOf(model.Format2)); len(reply.Tasks) != 0 || !reflect.DeepEqual(reply.Holdings, want) {
		t.Errorf("got %+v", reply)
	}
}

func TestNewsOfFormat2IsLoggedOnceAndOnlyThen(t *testing.T) {
	for _, format := range []uint8{model.Format1, model.Format2} {
		c := newCluster(t, format)
		c.start(0, &model.Launch{})
		stuck := model.Status{ID: model.TaskID{Run: c.view.Run(model.Ref{Job: 1}).ID}, Phase: model.Starting, Detail: "opening a file"}
		for try, want := range []bool{format == model.Format2, false} {
			if _, logged := c.sync("w1", offerOf(model.Format2), stuck); logged != want {
				t.Errorf("format %d, call %d of a stuck task: logged is %v", format, try+1, logged)
			}
		}
		faulty := offerOf(model.Format2)
		faulty.Fault = "its disk hangs"
		for try, want := range []bool{true, false} {
			if _, logged := c.sync("w2", faulty); logged != want || c.view.Host("w2").State() == model.WorkerOK {
				t.Errorf("format %d, call %d of a faulty host: logged is %v, and it is %s", format, try+1, logged, c.view.Host("w2").State())
			}
		}
		if c.sync("w2", offerOf(model.Format2)); c.view.Host("w2").State() != model.WorkerOK {
			t.Errorf("format %d: a host whose fault has ended is %s", format, c.view.Host("w2").State())
		}
	}
}

func TestElementsOfSbatchOnNewAndOldHosts(t *testing.T) {
	c := newCluster(t, model.Format2)
	array, _ := model.ParseArray("1-2")
	request := &model.Request{Hosts: 1, Tasks: 1, PerTask: model.Amounts{{Name: model.Slots, N: 1}}}
	c.log(&state.Submit{Spec: model.Spec{Name: "a", Frontend: model.Sbatch, Array: array, Request: request, Launch: &model.Launch{Output: model.TextOf("%x.%i")}}})
	for elem := range int32(2) {
		c.log(&state.Schedule{Start: []state.Start{{Ref: model.Ref{Job: 1, Elem: elem}, Parts: []state.HostTasks{{Host: "w1", Tasks: 1}}}}})
	}
	reply, _ := c.sync("w1", offerOf(model.Format2))
	if len(reply.Launches) != 1 || reply.Tasks[0].Placement.ElementID != 2 || reply.Tasks[1].Placement.ElementID != 1 {
		t.Errorf("a new host got %+v", reply)
	}
	reply, _ = c.sync("w1", offerOf(0))
	for i, id := range []string{"2", "1"} {
		launch := reply.Launches[reply.Tasks[i].Placement.Launch].Launch
		if model.FormatOf(reply) != model.Format1 || launch.Output.String() != "a."+id || !strings.Contains(launch.Env.String(), "SLURM_JOB_ID:="+id+"\x00") {
			t.Errorf("an old host got the output %s and the environment %q", launch.Output, launch.Env)
		}
	}
}

func TestOnlyANewHostIsToldAStepsFrontEnd(t *testing.T) {
	c := newCluster(t, model.Format2)
	c.start(0, &model.Launch{Env: model.TextOf("SLURM_PROCID:={rank}\x00SLURM_JOBID:=1\x00SLURM_STEP_ID:=0")})
	for _, step := range []*state.StartStep{
		{Frontend: model.Srun, Launch: &model.Launch{Env: model.TextOf("A=1")}},
		{Launch: &model.Launch{Env: model.TextOf("SLURM_PROCID:={rank}\x00SLURM_STEP_ID:={execs}")}},
		{Launch: &model.Launch{Env: model.TextOf(strings.Join(model.SlurmStepVariables(1), "\x00"))}}, // from an srun of the first release
	} {
		step.Target = model.Target{Job: 1}
		c.log(step)
	}
	reply, _ := c.sync("w1", offerOf(model.Format2))
	for i, want := range []model.Frontend{"", model.Srun, "", model.Srun} {
		if got := reply.Launches[reply.Tasks[i].Placement.Launch].Frontend; got != want {
			t.Errorf("step %d has the front end %q", i, got)
		}
	}
	if reply, _ = c.sync("w1", offerOf(0)); model.FormatOf(reply) != model.Format1 {
		t.Errorf("an old host got %+v", reply.Launches)
	}
}
