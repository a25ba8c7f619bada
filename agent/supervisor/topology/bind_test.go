package topology

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"xce/fsm/model"
)

func TestBind(t *testing.T) {
	m := regular(2, 2, 2).read(t)
	for _, c := range []struct {
		cpu, job, busy string
		tasks, slots   int
		threads, each  int32 // per core
		want           string
	}{
		{cpu: "", job: "0-3", tasks: 2, slots: 1, want: "0-3 0-3"},
		{cpu: "none", job: "0-3", tasks: 1, slots: 1, want: "0-3"},
		{cpu: "fit", job: "0-3", tasks: 2, slots: 1, want: "0-3 0-3"},
		{cpu: "fit", job: "0-3", tasks: 4, slots: 1, want: "0 1 2 3"},
		{cpu: "auto", tasks: 4, slots: 2, want: "0-1 2-3 4-5 6-7"},
		{cpu: "auto", tasks: 2, slots: 3, want: "0-2 4-6"},
		{cpu: "auto", busy: "0-2", tasks: 1, slots: 2, want: "4-5"},
		{cpu: "threads", job: "0-3", tasks: 2, slots: 1, want: "0 2"},
		{cpu: "threads", job: "2-3", tasks: 3, slots: 1, want: "2 3 2"},
		{cpu: "cores", job: "0-3", tasks: 4, slots: 1, want: "0-1 0-1 2-3 2-3"},
		{cpu: "cores", job: "0-2", busy: "1", tasks: 2, slots: 1, want: "0 2"},
		{cpu: "sockets", tasks: 3, slots: 1, want: "0-3 4-7 0-3"},
		{cpu: "ldoms", job: "2-7", tasks: 2, slots: 2, want: "2-3 4-7"},
		{cpu: "rank", job: "4-5", tasks: 3, slots: 1, want: "4 5 4"},
		{cpu: "rank", job: "4-5", busy: "4", tasks: 1, slots: 1, want: "5"},
		{cpu: "rank_ldom", tasks: 2, slots: 1, want: "0-3 4-7"},
		{cpu: "map_cpu:7,0*2", tasks: 4, slots: 1, want: "7 0 0 7"},
		{cpu: "mask_cpu:0x0c,30", tasks: 2, slots: 2, want: "2-3 4-5"},
		{cpu: "map_ldom:1,0", job: "2-5", tasks: 2, slots: 1, want: "4-5 2-3"},
		{cpu: "mask_ldom:3", job: "2-5", tasks: 1, slots: 1, want: "2-5"},
		{cpu: "", job: "0-3", tasks: 1, slots: 4, threads: 1, want: "0,2"},
		{cpu: "threads", tasks: 2, slots: 4, threads: 1, want: "0,2 4,6"},
		{cpu: "threads", job: "1,3,5,7", tasks: 2, slots: 2, threads: 1, want: "1 5"},
		{cpu: "threads", job: "0-1", tasks: 1, slots: 2, threads: 2, want: "0-1"},
		{cpu: "auto", job: "0-3", tasks: 2, slots: 1, each: 1, want: "0-1 2-3"},
		{cpu: "fit", job: "0-1", tasks: 2, slots: 1, each: 2, want: "0 1"},
		{cpu: "map_cpu:4", job: "0-3", tasks: 1, slots: 1, want: "names CPUs 4, and the job has 0-3 (0xF)"},
		{cpu: "map_ldom:1", job: "0-3", tasks: 1, slots: 1, want: "NUMA nodes 1, and the job's CPUs on this host are on 0"},
		{cpu: "threads", job: "0-3", tasks: 4, slots: 1, threads: 1, want: "4 tasks do not fit with --threads-per-core=1"},
		{cpu: "auto", job: "0-3", tasks: 3, slots: 1, each: 1, want: "3 tasks do not fit with --ntasks-per-core=1"},
	} {
		s := Step{Tasks: c.tasks, Slots: c.slots, JobThreads: set(t, cmp.Or(c.job, "0-7")), Busy: set(t, c.busy)}
		kind, list, listed := strings.Cut(c.cpu, ":")
		if s.Binding = (model.Binding{CPU: kind, ThreadsPerCore: c.threads, TasksPerCore: c.each}); listed {
			s.CPUList = strings.Split(list, ",")
		}
		bound, err := m.Bind(&s)
		var got []string
		for _, b := range bound {
			got = append(got, b.Affinity.String())
		}
		if strings.Join(got, " ") != c.want && (err == nil || len(c.want) < 20 || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}

// A step that has enough slots can always be bound, whichever threads its job has.
func TestBindProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for _, files := range []tree{regular(2, 4, 2), regular(3, 2, 4), regular(2, 5, 1), hybrid()} {
		m := files.read(t)
		for range 3000 {
			s := Step{JobThreads: randomSet(random, m.Threads.Len()), Slots: 1 + random.IntN(3)}
			s.CPU, s.Busy = []string{"threads", "cores", "ldoms"}[random.IntN(3)], randomSet(random, m.Threads.Len()).Intersect(s.JobThreads)
			uses := s.Slots
			if random.IntN(2) == 0 {
				s.ThreadsPerCore, s.Slots = 1, s.Slots*m.ThreadsPerCore()
			}
			room := s.JobThreads.Without(s.Busy).Len() / s.Slots
			if room == 0 {
				continue
			}
			s.Tasks = 1 + random.IntN(room)
			bound, err := m.Bind(&s)
			var used Set
			for _, b := range bound {
				if b.Affinity.Len() < uses || !b.Affinity.Within(s.JobThreads.Without(s.Busy)) {
					err = fmt.Errorf("a task is on %s", b.Affinity)
				}
				used = used.Union(b.Affinity)
			}
			if err != nil || s.CPU == "threads" && (used.Len() != s.Tasks*uses || m.limitPerCore(used, s.ThreadsPerCore) != used) {
				t.Fatalf("%s: %+v: got %v and %v", describe(m), s, bound, err)
			}
		}
	}
}

func TestBindMemory(t *testing.T) {
	m := regular(2, 1, 2).node(8, "", 1, "").read(t)
	for want, b := range map[string]model.Binding{
		"":        {Mem: "none"},
		"1":       {Mem: "local"},
		"8":       {Mem: "rank"},
		"0,8":     {Mem: "mask_mem", MemList: []string{"0x101", "2"}},
		"refused": {Mem: "map_mem", MemList: []string{"2"}},
	} {
		if got, err := m.BindMemory(&b, 2, SetOf(3)); (err != nil) != (want == "refused") || err == nil && got.String() != want {
			t.Errorf("%+v: got %s and %v, want %s", b, got, err, want)
		}
	}
}

func TestTranslator(t *testing.T) {
	m := tree{}.core(0, "0,4").core(0, "1,5").core(0, "2,6").core(0, "3,7").read(t)
	for _, c := range []struct{ from, to, affinity, want string }{
		{"0-1,4-5", "2-3,6-7", "0-1,4-5", "2-3,6-7"},
		{"0-1,4-5", "1-2,5-6", "1,5", "2,6"},
		{"0,4", "2-3", "4", "3"},
		{"1,5", "0-7", "5", "5"},
		{"1,5", "0-7", "1,5", "0-7"},
		{"0-7", "3,7", "5", "7"},
		{"0,4", "1,5", "0-7", "0-7"},
	} {
		if got := m.Translator(set(t, c.from), set(t, c.to))(set(t, c.affinity)).String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func BenchmarkBind(b *testing.B) {
	m := regular(8, 32, 2).read(b)
	for b.Loop() {
		if _, err := m.Bind(&Step{Binding: model.Binding{CPU: "cores"}, Tasks: 512, Slots: 1, JobThreads: m.Threads}); err != nil {
			b.Fatal(err)
		}
	}
}
