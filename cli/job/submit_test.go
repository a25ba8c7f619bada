package job_test

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/cli"
	"xce/cli/base"
	"xce/cli/clitest"
	"xce/cli/job"
	"xce/fsm/model"
)

func TestSubmitSendsTheCommandAndItsEnvironment(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"17"}, Queue: "normal", Warnings: []string{"too wide"}})
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("XCE_TOKEN", "secret")
	t.Setenv("XCE_CREDENTIAL", "secret")
	t.Setenv("A", "inherited")

	clitest.Equal(t, f.Expect(0, "warning: too wide",
		"job submit --quiet --mem 1.5g --time 90 --priority -2 --on a,b --on c --chdir sub --env A=1,2 ls --slots 3 --help"), "17\n")
	request := requests()[0]
	clitest.Equal(t, clitest.AsJSON(request.Options), `{"priority":-2,"mem":1610612736,"on":["a","b","c"],"time_limit":5400}`)
	clitest.Equal(t, clitest.AsJSON(request.Args), `["ls","--slots","3","--help"]`)
	clitest.Equal(t, request.Dir, dir+"/sub")
	clitest.Equal(t, request.Env[len(request.Env)-1], "A=1,2")
	clitest.Equal(t, slices.Contains(request.Env, "A=inherited"), true)
	clitest.Equal(t, strings.Contains(clitest.AsJSON(request.Env), "=secret"), false)
	clitest.Equal(t, request.Umask != nil, true)
}

func TestTheCommandLineWinsOverAScript(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	t.Chdir(t.TempDir())
	const text = `#!/bin/sh
#XCE --slots 2 --queue long --hold --exclusive --each-host
#XCE --resource gpu=1 --resource lic=2 --resource fpga=1 --require os=a --require rack=1
#XCE --after ok:1 --after ok:2 --on a --env A=script
true
`
	if err := os.WriteFile("train.sh", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f.Expect(0, "./train.sh: the command line overrides its --slots, --resource gpu, --resource fpga, --each-host, --on, --require os, --after, --env A, --hold\n",
		"job submit --slots 4 --hold=false --each-task --resource gpu=3,fpga=0 --require os=b "+
			"--after any:3 --on b --env A=line --script ./train.sh -- x y")
	request := requests()[0]
	clitest.Equal(t, clitest.AsJSON(request.Options), `{"name":"train.sh","queue":"long","slots":4,"resources":{"gpu":3,"lic":2},"each_task":true,`+
		`"on":["b"],"require":{"os":"b","rack":"1"},"exclusive":true,"after":["any:3"]}`)
	clitest.Equal(t, clitest.AsJSON(request.Env[len(request.Env)-2:]), `["A=script","A=line"]`)
	clitest.Equal(t, request.Script+clitest.AsJSON(request.Args), text+`["x","y"]`)
}

func TestABadScriptSubmitsNothing(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	for directive, message := range map[string]string{
		"#XCE --slot 2":      `line 2: unknown flag --slot (did you mean "--slots"?)`,
		"#XCE --slots two":   "line 2: --slots", // though the command line overrides it
		"#XCE slots=2":       `line 2: "slots=2" is not an option`,
		"#XCE --name a b":    `line 2: "b" is not an option`,
		"#XCE --name --hold": "line 2: --name needs a value",
		"#XCE --script x":    "line 2: unknown flag",
		"#XCE -h":            "line 2: --help",
		"#XCE":               "line 2",

		strings.Repeat("x", api.MaxScript): "larger than the limit of 4.00 MB",
	} {
		f.Stdin = "#!/bin/sh\n" + directive + "\ntrue\n"
		f.Expect(base.ExitFailed, message, "job submit --slots 1 --script -")
	}
	f.Expect(base.ExitFailed, "cannot read absent.sh: no such file", "job submit --script absent.sh")
	clitest.Equal(t, len(requests()), 0)
}

func TestSubmitFrom(t *testing.T) {
	f := clitest.NewAgent(t)
	next := 0
	clitest.On(f, api.JobSubmit, func(request api.SubmitRequest) (reply api.SubmitReply, err error) {
		encoded, _ := model.Encoding().Marshal(request.Commands)
		if len(request.Commands) > api.MaxBulk || len(encoded) > job.BatchBytes || request.Commands[0][0] == "refuse" {
			return reply, model.Errorf(model.Invalid, "refused")
		}
		for range request.Commands {
			next++
			reply.IDs = append(reply.IDs, fmt.Sprint(next))
		}
		return reply, nil
	})
	f.Stdin = "true\necho 'open\n"
	clitest.Equal(t, f.Expect(base.ExitFailed, "line 2", "job submit --from -"), "")

	f.Stdin = strings.Repeat("true\n", 4500) + strings.Repeat("echo "+strings.Repeat("x", 90_000)+"\n", 10)
	ids := strings.Fields(f.Expect(0, "", "job submit --quiet --from -"))
	clitest.Equal(t, fmt.Sprint(len(ids), ids[:1], ids[len(ids)-1:]), "4510 [1] [4510]")

	f.Stdin = strings.Repeat("true\n", api.MaxBulk) + "refuse\n"
	ids = strings.Fields(f.Expect(base.ExitFailed, "first 2000 of 2001", "job submit --quiet --from -"))
	clitest.Equal(t, len(ids), api.MaxBulk)
}

func TestModifySendsOnlyWhatWasGiven(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobModify, api.ModifyReply{})
	f.Expect(0, "", "job modify 7 --time 0 --exclusive=false --rerunnable --on= --require a=b --resource gpu=0")
	clitest.Equal(t, clitest.AsJSON(requests()[0]),
		`{"id":"7","resources":{"gpu":0},"on":[],"require":{"a":"b"},"exclusive":false,"time_limit":0,"rerunnable":true}`)
	f.Expect(0, "", "job modify 7 --throttle 0")
	f.Expect(0, "", "job modify 7 --name n --queue q --project= --priority 0 --label a= --slots 2 --mem 0 --hosts 3 --tasks 4 "+
		"--avoid a,b --require= --begin 2030-01-31T18:00Z --retries 0")
	clitest.Equal(t, clitest.AsJSON(requests()[1:]), `[{"id":"7","throttle":0},{"id":"7","name":"n","queue":"q","project":"","priority":0,"slots":2,"mem":0,`+
		`"hosts":3,"tasks":4,"avoid":["a","b"],"require":{},"begin":"2030-01-31T18:00:00Z","retries":0,"labels":{"a":""}}]`)
}

func TestSubmitNamesAJobWhoseIDItCannotPrint(t *testing.T) {
	clitest.Always(clitest.NewAgent(t), api.JobSubmit, api.SubmitReply{IDs: []string{"5"}})
	reader, stdout := io.Pipe()
	clitest.Equal(t, reader.Close(), nil)
	var stderr strings.Builder
	clitest.Equal(t, cli.Run([]string{"job", "submit", "true"}, nil, stdout, &stderr), base.ExitFailed)
	clitest.Equal(t, strings.Contains(stderr.String(), "job 5 was submitted"), true)
}

func TestUlimitsAndTmpDirAreSent(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	t.Chdir(t.TempDir())
	t.Setenv("TMPDIR", "/inherited")
	const text = "#XCE --ulimit stack=64M --ulimit NOFILE=100,core=0 --env TMPDIR=/own\ntrue\n"
	if err := os.WriteFile("job.sh", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	f.Expect(0, "", "job submit true")
	f.Expect(0, "overrides its --ulimit nofile", "job submit --ulimit nofile=200 --ulimit cpu=unlimited --script job.sh")
	f.Expect(2, "--ulimit: stack: 8192 needs a unit", "job submit --ulimit stack=8192 true")
	f.Expect(2, `--ulimit: "files" is not a ulimit`, "job exec --job 1 --ulimit files=1 true")

	plain, named := requests()[0], requests()[1]
	clitest.Equal(t, fmt.Sprint(len(plain.InheritedUlimits), plain.Ulimits, plain.OwnTmpDir), "10 map[] false")
	clitest.Equal(t, fmt.Sprint(len(named.InheritedUlimits), named.Ulimits, named.OwnTmpDir), "10 map[core:0 cpu:-1 nofile:200 stack:67108864] true")
}
