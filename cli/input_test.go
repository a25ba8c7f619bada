package cli

import (
	"os"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
)

func TestOtherSchedulersDirectivesAreNeverDropped(t *testing.T) {
	f := newFakeAgent(t)
	requests := always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	for _, c := range []struct {
		lines, options string
		status         int
		message        string
	}{
		{"#BSUB -n 4", "", exitFailed, "line 2: xce does not read #BSUB lines, so the job would lack this -n; give --slots"},
		{"#SBATCH -J name", "", exitFailed, "submit it with sbatch"},
		{"#SBATCH\t--ntasks=4", "--slots 4", exitFailed, "#SBATCH"},
		{"  #PBS -l select=2:ncpus=4", "", exitFailed, "#PBS"},
		{"#$ -pe smp 4", "", exitFailed, "#$"},
		{"set -e\n#BSUB -n 4", "", exitFailed, "line 3"},
		{"#XCE --name a\n#SBATCH -n4", "", exitFailed, "-n4; give --slots"},
		{"#XCE --slots 4\n#BSUB -n 4 -J 'a[1-9]'", "", exitFailed, "give --array"},
		{"#XCE --slots 4\n#PBS -l nodes=1:ppn=4,walltime=1:00:00", "", exitFailed, "give --time"},
		{"#XCE --slots 4\n#SBATCH -n 4 -t 60 -o log", "--time 1h", 0, "its #SBATCH lines are not read"},
		{"#XCE --name a\n#$ -notify", "", 0, "its #$ lines are not read"},
		{"#XCE --name a\n#SBATCH -N 1 -n1 --cpus-per-task=1", "", 0, "its #SBATCH lines are not read"},
		{"#XCE --name a\n#SBATCH -N 1 --ntasks=1 --ntasks-per-node=11", "", exitFailed, "--ntasks-per-node=11; give --slots"},
		{"#XCE --name a\n#PBS -lselect=4:ncpus=1", "", exitFailed, "give --slots"},
		{"#BSUB -n 4", "--ignore-foreign", 0, ""},
		{"#XCE --ignore-foreign\n#BSUB -n 4", "", 0, ""},
		{"##SBATCH -n 4\n#$ ----\n#$HOME is shared\n#PBS_JOBID is not set", "", 0, ""},
		{"bsub <<END\n#BSUB -n 4\nEND", "", 0, ""},
	} {
		f.stdin = "#!/bin/sh\n" + c.lines + "\ntrue\n"
		before := len(requests())
		f.expect(c.status, c.message, "job submit --script - "+c.options)
		equal(t, len(requests()) > before, c.status == 0)
	}
}

func TestAScriptAsTheCommandLosesNoDirective(t *testing.T) {
	f := newFakeAgent(t)
	always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	t.Chdir(t.TempDir())
	for name, line := range map[string]string{"own": "#XCE --slots 4", "lsf": "#BSUB -n 4", "plain": "# nothing", "both": "#XCE --ignore-foreign\n#BSUB -n 4"} {
		equal(t, os.WriteFile(name, []byte("#!/bin/sh\n"+line+"\ntrue\n"), 0o600), nil)
	}
	f.expect(exitFailed, "write --script ./own", "job submit ./own")
	f.expect(exitFailed, "write --script ./own", "job run ./own")
	f.expect(exitFailed, "./lsf: line 2", "job submit ./lsf")
	f.stdin = "./plain\n./own 1\n"
	f.expect(exitFailed, "write --script ./own", "job submit --from -")
	f.expect(0, "not read", "job submit --slots 4 ./lsf")
	f.expect(0, "own: its directives are not read, since sh runs it", "job submit sh own")
	f.expect(0, "lsf: its directives are not read", "job submit /bin/bash lsf")
	for _, rest := range []string{"--slots 2 ./own", "--quiet sh ./own", "sh -c own", "./both", "./plain", "./absent", "/dev/null"} {
		f.expect(0, "", "job submit "+rest)
	}
}

func TestWhatCouldBeMeantOtherwiseIsSpelledOut(t *testing.T) {
	f := newFakeAgent(t)
	always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"7"}})
	always(f, api.JobModify, api.ModifyReply{})
	for options, message := range map[string]string{
		"--time 4:00":                       "--time 4:00 means 4 minutes; for hours and minutes write 4:00:00",
		"--time 01:30":                      "means 1 minute and 30 seconds",
		"--time 90":                         "",
		"--warn USR1@60":                    "means 60 minutes",
		"--begin +2":                        "--begin +2 means 2 minutes",
		"--timeout 30":                      "--timeout 30 means 30 minutes",
		"--mem 4":                           "--mem 4 means 4 megabytes",
		"--mem 4000000":                     "means 4000000 megabytes",
		"--time 30 --mem 512":               "",
		"--time 1M":                         "means 1 minute",
		"--env A=1,B=2 --env C=3":           "--env A=... means one value",
		"--env A=1,2 --env B=x=1,y=2":       "",
		"--mem 0":                           "names no memory",
		"--slots 2 --slots 4":               "--slots is given more than once, and only the last counts",
		"--require os=a --require os=b":     "--require os is given more than once",
		"--resource gpu=1,gpu=2":            "--resource gpu is given more than once",
		"--keep-going":                      "",
		"--begin 2020-01-31":                "has passed",
		"--env PWD=/":                       "PWD is never passed on",
		"--time 4:00:00 --mem 4G":           "",
		"--time 1-12 --slots 2 --slots 2":   "",
		"--on a --on b --env A=1 --env B=2": "",
		"--after ok:1 --after ok:2":         "",
	} {
		equal(t, f.expect(0, message, "job submit "+options+" true"), "Submitted job 7 to queue \n")
	}
	// A program's output has only what is in doubt, and that of job run --quiet nothing.
	f.stdin = "#XCE --slots 2\n#SBATCH -J a\ntrue\n"
	f.expect(0, "the command line overrides its --slots", "job submit --slots 4 --script -")
	for _, flag := range []string{"--quiet", "--json"} {
		f.expect(0, "", "job submit --slots 3 --slots 4 --script - "+flag)
		f.expect(0, "means 4 minutes", "job submit --time 4:00 "+flag+" true")
	}
	var stderr strings.Builder
	Run(strings.Fields("job run --quiet --time 4:00 --mem 0 --array 1-2 true"), nil, nil, &stderr)
	equal(t, strings.HasPrefix(stderr.String(), "xce: an array has no one output"), true)
	f.expect(0, "means 4 minutes", "job modify 7 --time 4:00")
	f.stdin = "#XCE --time 4:00\ntrue\n"
	f.expect(0, "standard input: --time 4:00 means 4 minutes", "job submit --script -")
	f.stdin = "#XCE --quiet\ntrue\n"
	equal(t, strings.Contains(f.expect(0, "", "job submit --json --script -"), `"id": "7"`), true)
	f.expect(exitUsage, "not both", "job submit --json --quiet true")
}

func TestTheAgentsFileIsSpelledOutToo(t *testing.T) {
	flags := agentCommand().Flags()
	equal(t, flags.Parse([]string{"--slots", "4"}), nil)
	equal(t, remarkOnFile(flags.Lookup("hook-timeout"), "30"), "hook-timeout 30 means 30 minutes; write 30m, or another unit, to say so")
	equal(t, remarkOnFile(flags.Lookup("slots"), "8"), "the command line overrides its slots")
	equal(t, remarkOnFile(flags.Lookup("slots"), "4"), "")
}

func TestFiltersAddUpAndReportUnknownNames(t *testing.T) {
	f := newFakeAgent(t)
	var last api.ListRequest
	on(f, api.JobList, func(r api.ListRequest) (api.ListReply, error) {
		switch last = r; {
		case r.Queue == "nromal":
			return api.ListReply{}, model.Errorf(model.NotFound, "no queue nromal")
		case r.User != "" && r.User != "only-in-the-cluster":
			return api.ListReply{}, nil
		}
		return api.ListReply{Jobs: []api.Job{{ID: "1", Name: "regr-a"}, {ID: "2", Name: "lint"}, {ID: "3", Name: "x,y"}}}, nil
	})
	always(f, api.UsageReport, []api.Usage{{Name: "has-left-us"}})
	always(f, api.TokenList, nil)
	always(f, api.AuditList, nil)
	sent := func(line string) string {
		f.expect(0, "", line)
		f.mu.Lock()
		defer f.mu.Unlock()
		return asJSON([]any{last.Users, last.Queues, last.NamePattern})
	}
	equal(t, sent("job list --name regr* --queue a --queue b,c --user root,only-in-the-cluster"), `[["only-in-the-cluster","root"],["a","b","c"],"regr*"]`)
	equal(t, sent("job list --user 0 --user has-left-us"), `[["0","has-left-us","root"],null,""]`)
	for names, want := range map[string]int{"regr*,lint": 2, "x,y --name l?nt": 2, "a,b": 0} {
		equal(t, strings.Count(f.expect(0, "", "job list --no-header --name "+names), "\n"), want)
	}
	f.expect(exitFailed, "no queue nromal", "job list --queue normal,nromal")
	for _, command := range []string{"job list", "job top", "audit", "token list"} {
		equal(t, f.expect(0, `warning: there is no user "has-left-uz" on this host, or in the cluster's records (did you mean "has-left-us"?)`, command+" --no-header --user has-left-uz"), "")
	}
}

func TestRevokeReachesEveryUser(t *testing.T) {
	f := newFakeAgent(t)
	requests := always(f, api.TokenRevoke, api.RevokeReply{Tokens: 2})
	equal(t, f.expect(0, "", "token revoke --user ann --user bob"), "Revoked 4 tokens of ann, bob, and any sessions at dashboards\n")
	equal(t, requests()[0].User+requests()[1].User, "annbob")
}
