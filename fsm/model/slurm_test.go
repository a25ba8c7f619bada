package model

import (
	"strings"
	"testing"
)

func TestSlurmsLists(t *testing.T) {
	if got := CompressCounts([]int32{2, 2, 1, 2}); got != "2(x2),1,2" {
		t.Errorf("got %s", got)
	}
	if got := CompressHosts([]string{"n1", "n10", "n2", "n3", "login"}); got != "n[1,10,2-3],login" {
		t.Errorf("got %s", got)
	}
}

// Each job was submitted with the variables that its options give, and has the request that a change has left.
func TestSlurmsVariablesFollowTheRequest(t *testing.T) {
	request := func(tasks, hosts int32, slots, mem, gpus int64) *Request {
		return &Request{Tasks: tasks, Hosts: hosts, PerTask: Amounts{}.With(Slots, slots).With(Mem, mem<<20), PerHost: Amounts{}.With(GPU, gpus)}
	}
	for _, test := range []struct {
		given   string
		request *Request
		want    string // NAME= is for one that is unset
	}{
		{"", request(1, 1, 1, 0, 0), "NTASKS= CPUS_PER_TASK= MEM_PER_NODE= JOB_ACCOUNT="},
		{"", request(4, 0, 2, 5, 0), "NTASKS=4 NPROCS=4 CPUS_PER_TASK=2 MEM_PER_NODE={mem_mb}"},
		{"NTASKS=4 NPROCS=4 CPUS_PER_TASK=2", request(1, 1, 1, 0, 0), "NTASKS=1 NPROCS=1 CPUS_PER_TASK=1"},
		{"NTASKS:=7", request(1, 1, 1, 0, 0), "NTASKS=7 NPROCS="},
		{"NTASKS=2 NTASKS_PER_NODE=4", request(2, 1, 1, 0, 0), "NTASKS_PER_NODE=4"},
		{"NTASKS=4 NTASKS_PER_NODE=2", request(2, 2, 1, 0, 0), "NTASKS_PER_NODE=1"},
		{"NTASKS=4 NTASKS_PER_NODE=2", request(4, 1, 1, 0, 0), "NTASKS_PER_NODE=4"},
		{"GPUS=a100:2 GPUS_PER_NODE=2", request(2, 2, 1, 0, 3), "GPUS=a100:6 GPUS_PER_NODE=3"},
		{"GPUS=2 GPUS_PER_TASK=2 CPUS_PER_GPU=2 MEM_PER_GPU=5", request(1, 1, 4, 10, 0), "GPUS= GPUS_PER_TASK= CPUS_PER_GPU= MEM_PER_GPU= MEM_PER_NODE={mem_mb}"},
		{"CPUS_PER_GPU=2 MEM_PER_GPU=5", request(1, 1, 4, 10, 2), "CPUS_PER_GPU=2 MEM_PER_GPU=5 MEM_PER_NODE= CPUS_PER_TASK="},
		{"CPUS_PER_GPU=2 MEM_PER_GPU=5", request(1, 1, 4, 10, 1), "CPUS_PER_GPU=4 MEM_PER_GPU=10"},
		{"JOB_ACCOUNT=a JOB_QOS=low JOB_LICENSES=vcs:2", request(1, 1, 1, 0, 0), "JOB_ACCOUNT= JOB_QOS= JOB_LICENSES="},
	} {
		env := "A=1"
		for entry := range strings.FieldsSeq(test.given) {
			env += "\x00SLURM_" + entry
		}
		job := &Job{Spec: Spec{Frontend: Sbatch, Launch: &Launch{Env: TextOf(env)}}}
		got := SlurmVariablesIn(strings.SplitSeq(job.LaunchFor(&Run{Request: test.request}, &Step{}, nil).Env.String(), "\x00"))
		for want := range strings.FieldsSeq(test.want) {
			name, _, _ := strings.Cut("SLURM_"+want, "=")
			if entry := name + "=" + got[name] + got[name+":"]; entry != "SLURM_"+want {
				t.Errorf("given %q: got %s, want %s", test.given, entry, want)
			}
		}
	}
}

func TestTheFirstFormatKeepsAFrontEnd(t *testing.T) {
	for frontend, spec := range map[Frontend]Spec{
		Sbatch: {Launch: &Launch{Script: TextOf("#!/bin/sh")}}, Srun: {Launch: &Launch{}, Spread: EachTask}, Salloc: {Launch: &Launch{}},
		"": {Launch: &Launch{Env: TextOf("A=1\x00SLURM_JOBID=3")}, Labels: []Label{{"via", "sbatch"}}},
	} {
		spec.Frontend, spec.Request = frontend, &Request{Tasks: 1}
		if older := spec.For(Format1); FormatOf(older) != Format1 || older.SubmittedWith() != frontend {
			t.Errorf("%q is stored in format %d, as %q", frontend, FormatOf(older), older.SubmittedWith())
		}
	}
}

func TestPatternsOfFrontEnds(t *testing.T) {
	const pattern = "%x.%3i.%j.%%i"
	for want, place := range map[string]PathValues{
		"/5%.017.17.%i":          {Job: 17, Index: -1},
		"/5%.020.17.%i":          {Job: 17, Index: 3, ElementID: 20},
		"/5%.170000000003.17.%i": {Job: 17, Index: 3},
	} {
		place.Name = "5%"
		older := PatternForFormat1(pattern, place.Name, place.Index >= 0, place.ElementID)
		if got := place.Path("/", pattern); got != want || place.Path("/", older) != want || CheckPattern(older) != nil {
			t.Errorf("%+v gives %s, and %s in the first format", place, got, older)
		}
	}
}

// The leader pays this once for each job in a reply, however many of its elements start.
func BenchmarkLaunchFor(b *testing.B) {
	env := strings.Repeat("SOME_VARIABLE=/with/a/value/of/the/usual/length\x00", 80) + "SLURM_SUBMIT_DIR=/home"
	array, _ := ParseArray("1-1000")
	job := &Job{Spec: Spec{Frontend: Sbatch, Array: array, Launch: &Launch{Env: TextOf(env)}}}
	run := &Run{Request: &Request{Tasks: 1, Hosts: 1, PerTask: Amounts{}.With(Slots, 1)}}
	for b.Loop() {
		job.LaunchFor(run, &Step{}, nil)
	}
}
