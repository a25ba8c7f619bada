package job_test

import (
	"os"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/cli/clitest"
	"xce/cli/format"
)

func TestContainerAndBindingOptions(t *testing.T) {
	f := clitest.NewAgent(t)
	requests := clitest.Always(f, api.JobSubmit, api.SubmitReply{IDs: []string{"1"}})
	dir := t.TempDir()
	t.Chdir(dir)
	if err := os.WriteFile("job.sh", []byte("#XCE --container docker://a --mount /x --cpu-bind none --mpi PMI\ntrue\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for i, c := range [][2]string{
		{"", `none pmi {"image":"docker://a","mounts":[{"source":"/x"}]}`},
		{"--container a.sif --mount in:/in:ro --mount /b:/c --cpu-bind cores --mpi pmix --env PATH=/bin",
			`cores pmix {"image":"./a.sif","mounts":[{"source":"./in","target":"/in","read_only":true},{"source":"/b","target":"/c"}],"keep_env":["PATH"]}`},
	} {
		f.Expect(0, format.OnlyIf(i > 0, "overrides"), "job submit --script job.sh "+c[0])
		r := requests()[i]
		clitest.Equal(t, r.CPUBind+" "+r.MPI+" "+strings.ReplaceAll(clitest.AsJSON(r.Container), dir, "."), c[1])
	}
	for line, message := range map[string]string{
		"submit --mount /a":                           "--mount needs --container",
		"submit --container a --mount /a:ro":          "DST must be an absolute path",
		"submit --container a --mount /a:/b:z":        "is not SRC[:DST[:ro]]",
		"run --cpu-bind threads":                      "is not one of cores, none",
		"exec --job 1 --mpi pmi2":                     "is not one of pmi, pmix, none",
		"exec --job 1 --no-container --container a.b": "cannot go with",
	} {
		f.Expect(2, message, "job "+line+" true")
	}
}
