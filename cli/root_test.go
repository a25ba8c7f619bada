package cli_test

import (
	"testing"

	"xce/agent/api"
	"xce/cli/base"
	"xce/cli/clitest"
	"xce/fsm/model"
)

func TestBadUsage(t *testing.T) {
	f := clitest.NewAgent(t)
	for _, name := range []string{"XCE_JOB_ID", "XCE_JOIN", "XCE_TOKEN"} {
		t.Setenv(name, "")
	}
	for line, message := range map[string]string{
		"jbo list":                            `did you mean "job"?`,
		"job lsit --all":                      `did you mean "list"?`,
		"submit true":                         `did you mean "xce job submit"?`,
		"completion bsh":                      `did you mean "bash"?`,
		"help job sbmit":                      `did you mean "submit"?`,
		"job":                                 "needs a command",
		"--bogus":                             "unknown flag --bogus",
		"version --addr x":                    "unknown flag --addr",
		"job submit":                          "missing COMMAND",
		"job submit --slot 2 true":            `did you mean "--slots"?`,
		"job submit --slots":                  "--slots needs a value",
		"job submit --slots 0 true":           "at least 1",
		"job submit --retries -1 true":        "at least 0",
		"job submit --hosts 3000000000 true":  "too large",
		"job submit --tasks 1.5 true":         "not a whole number",
		"job submit --mem 4X true":            "not a size",
		"job submit --time 1us true":          "too short",
		"job submit --array 5-1 true":         "backwards",
		"job submit --after 17 true":          "not a dependency",
		"job submit --resource gpu true":      "not NAME=N",
		"job submit --resource mem=4 true":    "--mem",
		"job submit --env A true":             "not KEY=VALUE",
		"job submit --key= true":              "empty",
		"job submit --name --hold true":       "--name needs a value",
		"job submit --hold=maybe true":        "takes no value",
		"job submit --quiet --json true":      "not both",
		"job submit --from f true":            "only one",
		"job submit --from f --key k":         "--key",
		"job run --each-host --each-task env": "not both",
		"job run --array 1-2 true":            "job submit --array",
		"job exec true":                       "--job",
		"job exec --rank 0 --host w true":     "not both",
		"job list --state active":             "not one of",
		"job show":                            "missing ID",
		"job show 1 2":                        "unexpected argument",
		"job wait abc":                        "not a job id",
		"job show 99999999999999999999":       `"99999999999999999999" is not`,
		"--json job run true":                 "unknown flag --json",
		"job kill":                            "ids or --all",
		"job kill 1 --all":                    "ids or --all",
		"job kill --force 1":                  "unknown flag",
		"job signal URS1 1":                   "not a signal",
		"job modify 1 --name --exclusive":     "--name needs a value",
		"job modify 1":                        "nothing to change",
		"job modify 1 --output x":             "unknown flag",
		"token create":                        "missing --role",
		"token create --role worker --user u": "--role client",
		"join c1:7460":                        "missing --token",
		"usage --csv --json":                  "not both",
		"usage --since 2030-01":               "not a time",
	} {
		clitest.Equal(t, f.Expect(base.ExitUsage, message, line), "")
	}
}

func TestAnOutageIsNeverAnEmptyList(t *testing.T) {
	f := clitest.NewAgent(t)
	clitest.On(f, api.JobList, func(api.ListRequest) (api.ListReply, error) {
		return api.ListReply{}, model.Errorf(model.Unavailable, "no leader")
	})
	clitest.Equal(t, f.Expect(base.ExitUnavailable, "no answer", "job list --json --timeout 50ms"), "")
	for _, line := range []string{"job list", "job wait 1", "job run true", "cluster wait --timeout 50ms"} {
		clitest.Equal(t, f.Expect(base.ExitUnavailable, "no agent", "--addr "+f.Socket+".absent "+line), "")
	}
}

func TestAServerErrorIsEscaped(t *testing.T) {
	f := clitest.NewAgent(t)
	clitest.On(f, api.QueueShow, func(r api.NameRequest) (api.Queue, error) {
		return api.Queue{}, model.Errorf(model.NotFound, "no queue %s", r.Name)
	})
	f.Expect(base.ExitFailed, `xce: no queue \x1b[2J\n`+"\n", "queue show", "\x1b[2J\n")
}
