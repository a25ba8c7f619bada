package sim_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"xce/cli"
	"xce/cli/clitest"
)

// Under fcfs the third job waits for the second; backfill starts it at once.
const threeJobs = "; MaxProcs: 4\n1 0 -1 100 2\n2 10 -1 50 4\n3 20 -1 30 2\nrubbish\n"

func runTraceCommand(args ...string) (status int, stdout, stderr string) {
	var out, notes strings.Builder
	status = cli.Run(append([]string{"sim", "run", "-"}, args...), strings.NewReader(threeJobs), &out, &notes)
	return status, out.String(), notes.String()
}

func TestSimRun(t *testing.T) {
	config, page := filepath.Join(t.TempDir(), "policy.yaml"), filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(config, []byte("scheduler: {policy: fcfs}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args    []string
		longest float64
	}{
		{[]string{"--config", config}, 130},
		{[]string{"--config", config, "--policy", "easy"}, 90},
		{[]string{"--hosts", "2", "--slots", "4", "--report", page}, 0},
	} {
		status, stdout, stderr := runTraceCommand(append(c.args, "--json")...)
		var got map[string]any
		if err := json.Unmarshal([]byte(stdout), &got); err != nil || status != 0 || !strings.Contains(stderr, "line 5") {
			t.Fatalf("%v: status %d, %v: %s", c.args, status, err, stderr)
		}
		clitest.Equal(t, [3]any{got["jobs"], got["skipped"], got["max_wait_s"]}, [3]any{3.0, 1.0, c.longest})
	}
	if html, err := os.ReadFile(page); !strings.Contains(string(html), "<svg") {
		t.Errorf("the report has no plot: %v", err)
	}
	for want, args := range map[string][]string{
		"would overwrite":      {"--config", config, "--report", config},
		"cannot write":         {"--report", filepath.Join(config, "no", "report.html")},
		"5 hosts cannot share": {"--hosts", "5"},
		"no job could run":     {"--slots", "1"},
	} {
		if status, _, stderr := runTraceCommand(args...); status == 0 || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d and %q; want a failure that says %q", args, status, stderr, want)
		}
	}
}
