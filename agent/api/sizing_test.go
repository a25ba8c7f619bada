package api

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"xce/agent/wire"
	"xce/fsm/model"
)

// fourHosts judges a job for hosts of 4 slots and 2 GPUs. The queue "two" has two, of which
// none is free, "closed" takes no job, and the others have four, of which three are free.
func fourHosts(r SubmitRequest) (reply SubmitReply, err error) {
	all, free := int32(4), int32(3)
	switch r.Queue {
	case "two":
		all, free = 2, 0
	case "closed":
		return reply, model.Errorf(model.Conflict, "closed")
	case "nope":
		return reply, model.Errorf(model.NotFound, "no such queue")
	}
	request := model.Request{Tasks: r.Tasks, Hosts: r.Hosts, PerHost: model.AmountsOf(r.Resources), GPUs: model.GPUShape{Total: r.GPUs, PerTask: r.GPUsPerTask, TasksEach: r.TasksPerGPU}}
	request.Hosts = cmp.Or(r.Hosts, min(all, r.Tasks))
	if _, most := request.TasksOnHost(); request.Hosts > all || int64(most)*r.Slots > 4 || request.MostGPUs() > 2 {
		reply.Warnings = []string{"too big"}
	} else {
		reply.HasRoom = request.Hosts <= free
	}
	return reply, nil
}

func TestChooseSize(t *testing.T) {
	for _, test := range []struct {
		sizing Sizing
		want   string // queue, tasks/hosts, GPUs on each host, in all and for each task, and the variables
	}{
		{Sizing{MinHosts: 1, MaxHosts: 9}, " 3/3 0,0,0 [SLURM_NTASKS=3]"},
		{Sizing{MinHosts: 1, MaxHosts: 9, FewestHosts: true}, " 1/1 0,0,0 [SLURM_NTASKS=1]"},
		{Sizing{MinHosts: 1, MaxHosts: 2, TasksPerHost: 2}, " 4/2 0,0,0 [SLURM_NTASKS=4]"},
		{Sizing{MinHosts: 1, MaxHosts: 4, Tasks: 6, FewestHosts: true}, " 6/2 0,0,0 [SLURM_NTASKS=6]"},
		{Sizing{MinHosts: 1, MaxHosts: 4, Tasks: 13}, " 13/4 0,0,0 [SLURM_NTASKS=13]"},
		{Sizing{MinHosts: 1, MaxHosts: 3, Tasks: 8, GPUs: 5, TasksPerGPU: 1}, "the counts in the sizing disagree: --gpus=5 is too few for 8 tasks at --ntasks-per-gpu=1; give two of the three"},
		{Sizing{Tasks: 8, TasksPerHost: 2, GPUs: 4}, " 8/4 1,0,0 [SLURM_NTASKS=8]"},
		{Sizing{MinHosts: 1, MaxHosts: 4, GPUs: 4, GPUsPerHost: 2}, " 2/2 2,0,0 [SLURM_NTASKS=2]"},
		{Sizing{MinHosts: 1, MaxHosts: 4, Tasks: 9, GPUs: 2, GPUsPerHost: 1}, " 9/2 1,0,0 [SLURM_NTASKS=9]"},
		{Sizing{Tasks: 3, GPUsPerTask: 1, GPUsPerHost: 1}, " 3/3 1,0,1 [SLURM_NTASKS=3]"},
		{Sizing{MemPerGPU: 1}, "slots or memory for each GPU need GPUs in the sizing"},
		{Sizing{TasksPerGPU: 1, TasksPerHost: 1}, "tasks_per_gpu cannot go with gpus_per_task or tasks_per_host"},
		{Sizing{Queues: make([]string, 64), Tasks: 900, MinHosts: 1, MaxHosts: 900}, "the job has more than 1000 sizes to try; list fewer queues, or a narrower range of hosts"},
		{Sizing{GPUs: 4}, " 2/2 2,0,0 [SLURM_NTASKS=2]"},
		{Sizing{GPUs: 3}, " 2/2 0,3,0 [SLURM_NTASKS=2]"},
		{Sizing{GPUs: 9}, " 1/1 9,0,0 [SLURM_NTASKS=1]"},
		{Sizing{Tasks: 4, GPUsPerTask: 1}, " 4/0 0,0,1 [SLURM_NTASKS=4]"},
		{Sizing{Queues: []string{"closed", "two", "a", "b"}}, "a 1/1 0,0,0 [SLURM_NTASKS=1]"},
		{Sizing{Queues: []string{"two", "a"}, MinHosts: 4}, "a 4/4 0,0,0 [SLURM_NTASKS=4]"},
		{Sizing{Queues: []string{"closed", "two", "a"}, MinHosts: 5}, "two 5/5 0,0,0 [SLURM_NTASKS=5]"},
		{Sizing{Queues: []string{"a", "nope"}}, "no such queue"},
		{Sizing{Queues: make([]string, 65)}, "a job may list 64 queues, not 65"},
		{Sizing{GPUs: -1}, "the numbers in a sizing cannot be negative"},
		{Sizing{MinHosts: 3, MaxHosts: 2}, "the job needs 3 hosts, and max_hosts is 2"},
		{Sizing{MemPerHost: 1, MemPerGPU: 1}, "ask for memory in one way: for each host, each slot or each GPU"},
	} {
		r := SubmitRequest{Options: Options{Frontend: "sbatch"}, Sizing: &test.sizing}
		r.Sizing.Fill(&r.Options)
		r.Env = []string{fmt.Sprint("SLURM_NTASKS=", r.Tasks)}
		err := r.ChooseSize(fourHosts)
		got := fmt.Sprintf("%s %d/%d %d,%d,%d %v", r.Queue, r.Tasks, r.Hosts, r.Resources[model.GPU], r.GPUs, r.GPUsPerTask, r.Env)
		if err != nil {
			got = err.Error()
		}
		if got != test.want || err == nil && r.Sizing != nil {
			t.Errorf("%+v: got %q, want %q", test.sizing, got, test.want)
		}
	}
}

func TestASizingOverridesNoOption(t *testing.T) {
	for _, job := range []Options{{Mem: 1}, {Tasks: 2}, {Resources: map[string]int64{model.GPU: 1}}, {Queue: "b"}} {
		r := SubmitRequest{Options: job, Sizing: &Sizing{Queues: []string{"a"}}}
		if err := r.ChooseSize(fourHosts); model.KindOf(err) != model.Invalid {
			t.Errorf("%+v: got %v", job, err)
		}
	}
}

func TestAnOutageDuringTheTrialsIsAnError(t *testing.T) {
	client, err := NewClient(socketPath(t), "") // on which nothing listens
	check(t, err)
	defer client.Close()
	client.Timeout = time.Millisecond
	r, err := client.sizeForFormat1(t.Context(), SubmitRequest{Sizing: &Sizing{MinHosts: 1, MaxHosts: 4}})
	if model.KindOf(err) != model.Unavailable {
		t.Errorf("got %d hosts, %v", r.Hosts, err)
	}
}

func TestAnOldLeaderGetsASizedSubmitUnderTheSameID(t *testing.T) {
	client, seen, accepted := firstRelease(t)
	result := make(chan error)
	go func() {
		_, err := client.Submit(t.Context(), SubmitRequest{Sizing: &Sizing{Queues: []string{"a", "b"}, MinHosts: 2}})
		result <- err
	}()
	for _, want := range []string{"a 2 true", "b 2 true", "a 2 false"} {
		if r := <-accepted; fmt.Sprint(r.Queue, " ", r.Hosts, " ", r.DryRun) != want {
			t.Errorf("got %+v, want the queue, hosts and dry run %s", r, want)
		}
	}
	check(t, <-result)
	if ids := seen.headers(wire.HeaderRequestID); ids[0] != ids[len(ids)-1] {
		t.Errorf("the calls had the ids %q", ids)
	}
}

// Any caller may send any numbers, and the leader must neither crash nor search for long.
func FuzzChooseSize(f *testing.F) {
	f.Add(int32(1), int32(1<<31-1), int32(0), int32(0), int32(0), int64(0), int64(0), int64(0), int32(0))
	f.Add(int32(0), int32(0), int32(1<<31-1), int32(0), int32(1<<31-1), int64(1<<45), int64(1), int64(1<<45), int32(1<<31-1))
	f.Add(int32(1<<31-9), int32(1<<31-1), int32(0), int32(9), int32(0), int64(1<<40), int64(0), int64(0), int32(1))
	f.Fuzz(func(t *testing.T, least, most, tasks, perHost, perGPU int32, gpus, hostGPUs, taskGPUs int64, slots int32) {
		r := SubmitRequest{Sizing: &Sizing{MinHosts: least, MaxHosts: most, Tasks: tasks, TasksPerHost: perHost, TasksPerGPU: perGPU,
			GPUs: gpus, GPUsPerHost: hostGPUs, GPUsPerTask: taskGPUs, SlotsPerGPU: slots, MemPerGPU: 1 << 30}}
		tries := 0
		_ = r.ChooseSize(func(SubmitRequest) (SubmitReply, error) {
			tries++
			return SubmitReply{Warnings: []string{"too big"}}, nil
		})
		if tries > 3*maxExtraHosts {
			t.Errorf("%d candidates were tried", tries)
		}
	})
}
