package integration

import (
	"encoding/csv"
	"strings"
	"testing"

	"xce/agent/api"
	"xce/fsm/model"
	"xce/integration/rig"
)

func TestPolicyFiles(t *testing.T) {
	s := newPolicySite(t, "c1", "--slots 2 --mem 8G --resource gpu=2")
	const clean = "queues:\n  - name: normal\n  - name: long\n    max_mem: 4GB\n"

	s.step("check shows what apply then does", func(s policySite) {
		before, file := s.Must("config", "show"), s.save("clean.yaml", clean)
		s.prints("config check "+file, "queue long: added", "would apply 1 change")
		if after := s.Must("config", "show"); after != before {
			s.t.Errorf("check changed the policy to\n%s", after)
		}
		s.prints("config apply "+file, "queue long: added", "Applied 1 change")
		s.prints("queue show long", "Max memory: 4.00 GB")
	})

	s.step("a file from Windows reads like a clean one", func(s policySite) {
		saved := "\ufeff" + strings.NewReplacer("\n", "\r\n", "4GB", "4 gb").Replace(clean+"limits:\n")
		s.prints("config apply "+s.save("windows.yaml", saved), "no changes")
	})

	s.step("a fault in one file changes nothing", func(s policySite) {
		before, good := s.Must("config", "show"), s.save("good.yaml", "resources: {vcs: 2}\n")
		for text, want := range map[string]string{
			"queues:\r\n  - name: a\r\n    max_tme: 2h\r\n": `bad.yaml:3: unknown key "max_tme" (did you mean "max_time"?)`,
			"settings:\n  kill_grace: soon\n":               "bad.yaml:2: kill_grace",
			"\nresources: {vcs: 3}\n":                       `bad.yaml:2: section "resources" is also given at good.yaml:1`,
		} {
			s.refuses("config apply "+good+" "+s.save("bad.yaml", text), want)
		}
		if after := s.Must("config", "show"); after != before {
			s.t.Errorf("the policy became\n%s", after)
		}
	})

	s.step("a closed queue takes and starts nothing", func(s policySite) {
		running, waiting := s.running("--queue long --slots 2"), s.sleeper("--queue long")
		s.Must("queue", "close", "long")
		s.prints("config apply "+s.save("clean.yaml", clean), "no changes")
		s.prints("queue list", "long CLOSED - 0 - 1 1")
		s.refuses("job submit --queue long true", "is closed")
		s.end(running)
		s.waits(waiting, "queue-closed", "long")
		s.Must("queue", "open", "long")
		s.AwaitState(waiting, model.Runs)
	})

	s.step("usage outlives the records", func(s policySite) {
		const project = `=1+1 "<b>"`
		s.Apply("settings: {keep_finished: 1s}")
		id := s.Submit("--project", project, "--slots", "2", "--mem", "4G", "--resource", "gpu=1", "sleep", "0.1")
		rig.Eventually(s.t, "the record to expire", func() bool { return len(s.Jobs("--all")) == 0 })
		s.refuses("job show "+id, id)

		var totals []api.Usage
		s.JSON(&totals, "usage", "--by", "project", "--since", "1d")
		if len(totals) != 2 {
			s.t.Fatalf("want the jobs with no project and this one, got %+v", totals)
		}
		near := func(ratio float64) bool { return 0.99 < ratio && ratio < 1.01 }
		if u := totals[1]; u.Name != project || u.Jobs != 1 || !near(u.SlotHours/2/u.GPUHours) || !near(u.MemGBHours/4/u.GPUHours) {
			s.t.Errorf("got %+v", u)
		}
		s.prints("usage --by project", "PROJECT JOBS SLOT-HOURS MEM-GB-HOURS GPU-HOURS", project+" 1 ")
		s.prints("usage --by queue", "long 2 ", "normal 1 ")
		rows, err := csv.NewReader(strings.NewReader(s.Must("usage", "--by", "project", "--csv"))).ReadAll()
		if err != nil || len(rows) != 3 || rows[0][2] != "slot_hours" || rows[2][0] != "'"+project {
			s.t.Errorf("got %q, %v", rows, err)
		}
	})

	s.step("what is shown can be applied, and survives a restart", func(s policySite) {
		s.applyExample("chip-farm")
		shown := s.Must("config", "show")
		s.Apply("admins:\nresources:\nqueues:\nshares:\nlimits:\nsettings:\n")
		s.refuses("queue show urgent", "does not exist")
		s.Apply(shown)
		s.Restart()
		if after := s.Must("config", "show"); after != shown {
			s.t.Errorf("got\n%s\nwant\n%s", after, shown)
		}
	})
}
