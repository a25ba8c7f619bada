package job_test

import (
	"os"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/cli"
	"xce/cli/base"
	"xce/cli/clitest"
	"xce/fsm/model"
)

func TestOtherSchedulersDirectivesAreNeverDropped(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	for _, c := range []struct {
		lines, options string
		status         int
		message        string
	}{
		{"#BSUB -n 4", "", base.ExitFailed, "line 2: xce does not read #BSUB lines, so the job would lack this -n; give --slots"},
		{"#SBATCH -J name", "", base.ExitFailed, "submit it with sbatch"},
		{"#SBATCH\t--ntasks=4", "--slots 4", base.ExitFailed, "#SBATCH"},
		{"  #PBS -l select=2:ncpus=4", "", base.ExitFailed, "#PBS"},
		{"#$ -pe smp 4", "", base.ExitFailed, "#$"},
		{"set -e\n#BSUB -n 4", "", base.ExitFailed, "line 3"},
		{"#XCE --name a\n#SBATCH -n4", "", base.ExitFailed, "-n4; give --slots"},
		{"#XCE --slots 4\n#BSUB -n 4 -J 'a[1-9]'", "", base.ExitFailed, "give --array"},
		{"#XCE --slots 4\n#PBS -l nodes=1:ppn=4,walltime=1:00:00", "", base.ExitFailed, "give --time"},
		{"#XCE --slots 4\n#SBATCH -n 4 -t 60 -o log", "--time 1h", 0, "its #SBATCH lines are not read"},
		{"#XCE --name a\n#$ -notify", "", 0, "its #$ lines are not read"},
		{"#XCE --name a\n#SBATCH -N 1 -n1 --cpus-per-task=1", "", 0, "its #SBATCH lines are not read"},
		{"#XCE --name a\n#SBATCH -N 1 --ntasks=1 --ntasks-per-node=11", "", base.ExitFailed, "--ntasks-per-node=11; give --slots"},
		{"#XCE --name a\n#PBS -lselect=4:ncpus=1", "", base.ExitFailed, "give --slots"},
		{"#BSUB -n 4", "--ignore-foreign", 0, ""},
		{"#XCE --ignore-foreign\n#BSUB -n 4", "", 0, ""},
		{"##SBATCH -n 4\n#$ ----\n#$HOME is shared\n#PBS_JOBID is not set", "", 0, ""},
		{"bsub <<END\n#BSUB -n 4\nEND", "", 0, ""},
	} {
		f.Stdin = "#!/bin/sh\n" + c.lines + "\ntrue\n"
		before := len(requests())
		f.Expect(c.status, c.message, "job submit --script - "+c.options)
		clitest.Equal(t, len(requests()) > before, c.status == 0)
	}
}

func TestAScriptAsTheCommandLosesNoDirective(t *testing.T) {
	f := clitest.NewAgent(t)
	clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	t.Chdir(t.TempDir())
	for name, line := range map[string]string{"own": "#XCE --slots 4", "lsf": "#BSUB -n 4", "plain": "# nothing", "both": "#XCE --ignore-foreign\n#BSUB -n 4"} {
		clitest.Equal(t, os.WriteFile(name, []byte("#!/bin/sh\n"+line+"\ntrue\n"), 0o600), nil)
	}
	f.Expect(base.ExitFailed, "write --script ./own", "job submit ./own")
	f.Expect(base.ExitFailed, "write --script ./own", "job run ./own")
	f.Expect(base.ExitFailed, "./lsf: line 2", "job submit ./lsf")
	f.Stdin = "./plain\n./own 1\n"
	f.Expect(base.ExitFailed, "write --script ./own", "job submit --from -")
	f.Expect(0, "not read", "job submit --slots 4 ./lsf")
	f.Expect(0, "own: its directives are not read, since sh runs it", "job submit sh own")
	f.Expect(0, "lsf: its directives are not read", "job submit /bin/bash lsf")
	for _, rest := range []string{"--slots 2 ./own", "--quiet sh ./own", "sh -c own", "./both", "./plain", "./absent", "/dev/null"} {
		f.Expect(0, "", "job submit "+rest)
	}
}

func TestWhatCouldBeMeantOtherwiseIsSpelledOut(t *testing.T) {
	f := clitest.NewAgent(t)
	clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"7"}})
	clitest.Always(f, api.JobModify, api.ModifyReply{})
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
		clitest.Equal(t, f.Expect(0, message, "job submit "+options+" true"), "Submitted job 7 to queue \n")
	}
	// A program's output has only what is in doubt, and that of job run --quiet nothing.
	f.Stdin = "#XCE --slots 2\n#SBATCH -J a\ntrue\n"
	f.Expect(0, "the command line overrides its --slots", "job submit --slots 4 --script -")
	for _, flag := range []string{"--quiet", "--json"} {
		f.Expect(0, "", "job submit --slots 3 --slots 4 --script - "+flag)
		f.Expect(0, "means 4 minutes", "job submit --time 4:00 "+flag+" true")
	}
	var stderr strings.Builder
	cli.Run(strings.Fields("job run --quiet --time 4:00 --mem 0 --array 1-2 true"), nil, nil, &stderr)
	clitest.Equal(t, strings.HasPrefix(stderr.String(), "xce: an array has no one output"), true)
	f.Expect(0, "means 4 minutes", "job modify 7 --time 4:00")
	f.Stdin = "#XCE --time 4:00\ntrue\n"
	f.Expect(0, "standard input: --time 4:00 means 4 minutes", "job submit --script -")
	f.Stdin = "#XCE --quiet\ntrue\n"
	clitest.Equal(t, strings.Contains(f.Expect(0, "", "job submit --json --script -"), `"id": "7"`), true)
	f.Expect(base.ExitUsage, "not both", "job submit --json --quiet true")
}

func TestFiltersAddUpAndReportUnknownNames(t *testing.T) {
	f := clitest.NewAgent(t)
	var last api.ListRequest
	clitest.On(f, api.JobList, func(r api.ListRequest) (api.ListReply, error) {
		switch last = r; {
		case r.Queue == "nromal":
			return api.ListReply{}, model.Errorf(model.NotFound, "no queue nromal")
		case r.User != "" && r.User != "only-in-the-cluster":
			return api.ListReply{}, nil
		}
		return api.ListReply{Jobs: []api.Job{{ID: "1", Name: "regr-a"}, {ID: "2", Name: "lint"}, {ID: "3", Name: "x,y"}}}, nil
	})
	clitest.Always(f, api.UsageReport, []api.Usage{{Name: "has-left-us"}})
	clitest.Always(f, api.TokenList, nil)
	clitest.Always(f, api.AuditList, nil)
	sent := func(line string) string {
		f.Expect(0, "", line)
		f.Mu.Lock()
		defer f.Mu.Unlock()
		return clitest.AsJSON([]any{last.Users, last.Queues, last.NamePattern})
	}
	clitest.Equal(t, sent("job list --name regr* --queue a --queue b,c --user root,only-in-the-cluster"), `[["only-in-the-cluster","root"],["a","b","c"],"regr*"]`)
	clitest.Equal(t, sent("job list --user 0 --user has-left-us"), `[["0","has-left-us","root"],null,""]`)
	for names, want := range map[string]int{"regr*,lint": 2, "x,y --name l?nt": 2, "a,b": 0} {
		clitest.Equal(t, strings.Count(f.Expect(0, "", "job list --no-header --name "+names), "\n"), want)
	}
	f.Expect(base.ExitFailed, "no queue nromal", "job list --queue normal,nromal")
	for _, command := range []string{"job list", "job top", "audit", "token list"} {
		clitest.Equal(t, f.Expect(0, `warning: there is no user "has-left-uz" on this host, or in the cluster's records (did you mean "has-left-us"?)`, command+" --no-header --user has-left-uz"), "")
	}
}
