package jobs

import (
	"fmt"
	"slices"
	"testing"

	"xce/agent/api"
	"xce/agent/server/codec"
	"xce/agent/server/expect"
	"xce/fsm/model"
)

func TestOnlyWhatIsNamedNeedsANewHost(t *testing.T) {
	for fields, want := range map[string]string{
		`"each_task": true`:                        "0 false false {0 0}",
		`"mpi": "none", "binding": {"cpu": "fit"}`: "0 false false {0 0}",
		`"hosts": 2, "gpus": 3, "all_mem": true`:   "0 false false {0 0}",
		`"mpi": "pmix"`:                            "2 false false {0 0}",
		`"cpu_bind": "none"`:                       "2 false false {0 0}",
		`"cpu_bind": "cores"`:                      "2 false true {0 0}",
		`"container": {"image": "docker://a"}`:     "2 true false {0 0}",
		`"binding": {"threads_per_core": 1}`:       "2 false false {1 0}",
	} {
		submit, err := plainSubmit(func(r *api.SubmitRequest) { expect.NoError(t, codec.DecodeJSON([]byte("{"+fields+"}"), r)) })
		expect.NoError(t, err)
		r, older := submit.Spec.Request, submit.Spec.Launch.For(model.Format1)
		if got := fmt.Sprint(r.Format, r.Container, r.OwnCores, r.Cores); got != want || model.FormatOf(older) != max(r.Format, model.Format1) {
			t.Errorf("%s: got %s, want %s; an old host would get %+v", fields, got, want, older)
		}
	}
}

func TestBadNeedsAreRefused(t *testing.T) {
	for fields, words := range map[string]string{
		`"cpu_bind": "core"`:                                                             "cores or none",
		`"mpi": "pmi2"`:                                                                  "pmi, pmix or none",
		`"binding": {"cpu": "map_cpu"}`:                                                  "needs a list",
		`"binding": {"mem_prefer": true}`:                                                "can prefer only",
		`"container": {}`:                                                                "needs an image",
		`"container": {"image": "a.sif"}`:                                                "an absolute path or a name",
		`"container": {"image": "--x://a"}`:                                              "an absolute path or a name",
		`"container": {"image": "/a", "workdir": "b"}`:                                   "directory must be an absolute path",
		`"container": {"image": "/a", "name": "../b"}`:                                   "container",
		`"container": {"image": "/a", "keep_env": ["A=1"]}`:                              "not the name of a variable",
		`"container": {"image": "/a", "mounts": [{}]}`:                                   "source must be an absolute path",
		`"container": {"mounts": [{"source": "/"}]}`:                                     "would hide the image",
		`"container": {"mounts": [{"source": "/a\u0000b"}]}`:                             "source",
		`"container": {"mounts": [{"source": "/a"}, {"source": "/b", "target": "/a/"}]}`: "two different mounts",

		`"gpus": 3, "tasks": 2`:                      "need a number of hosts",
		`"gpus": 3, "gpus_per_task": 1`:              "choose one",
		`"gpus_per_task": -1`:                        "must be from 0",
		`"tasks": 3, "tasks_per_gpu": 2`:             "not a multiple",
		`"tasks": 2, "hosts": 2, "tasks_per_gpu": 2`: "cannot fill 2 hosts",
		`"all_mem": true, "mem": 1`:                  "or for all of it",
		`"all_resources": true`:                      "only an exclusive job",
	} {
		_, err := plainSubmit(func(r *api.SubmitRequest) { expect.NoError(t, codec.DecodeJSON([]byte("{"+fields+"}"), r)) })
		expect.Invalid(t, err, words)
	}
	_, err := plainSubmit(func(r *api.SubmitRequest) {
		r.Container = &api.Container{Image: "/a", Mounts: slices.Repeat([]api.Mount{{Source: "/a"}}, api.MaxMounts+1)}
	})
	expect.Invalid(t, err, "may have 256 mounts")
}

func TestAStepInheritsFromItsJob(t *testing.T) {
	job := &model.Launch{MPI: model.MPIPMIx, Container: &model.Container{Image: "/job", Mounts: []model.Mount{{Source: "/a", Target: "/a"}}}}
	for fields, want := range map[string]string{
		`"each_task": true`:                                           "2 /job [{/a /a false}]",
		`"host": "w1"`:                                                "0 /job [{/a /a false}]",
		`"mpi": "none", "no_container": true`:                         "3",
		`"container": {"image": "/own"}`:                              "2 /own []",
		`"container": {"name": "earlier"}`:                            "2  []",
		`"container": {"mounts": [{"source": "/b"}]}`:                 "2 /job [{/a /a false} {/b /b false}]",
		`"container": {"mounts": [{"source": "/b", "target": "/a"}]}`: "2 /job [{/b /a false}]",
	} {
		var request api.StepStartRequest
		expect.NoError(t, codec.DecodeJSON([]byte(`{"args": ["a"], "dir": "/", `+fields+`}`), &request))
		step, err := stepOf(&request)
		expect.NoError(t, err)
		expect.NoError(t, inheritFromJob(step.Launch, job, &request))
		got := fmt.Sprint(uint8(step.Launch.MPI))
		if c := step.Launch.Container; c != nil {
			got += fmt.Sprint(" ", c.Image, " ", c.Mounts)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
	}
	expect.Invalid(t, inheritFromJob(&model.Launch{Container: &model.Container{}}, &model.Launch{}, &api.StepStartRequest{}), "needs an image")
}
