package integration

import (
	"bufio"
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"xce/agent/api"
	"xce/integration/rig"
)

// followEvents starts xce events --follow, and returns a function that reads on
// until so many jobs have ended, and one that stops it.
func followEvents(t *testing.T, client rig.Client, from string) (untilEnds func(int) []api.Event, stop func()) {
	cmd := client.Command("events", "--follow", "--json", "--from", from, "--timeout", "90s")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	lines := bufio.NewScanner(stdout)
	return func(ends int) (events []api.Event) {
		defer time.AfterFunc(rig.Patience, func() { _ = cmd.Process.Kill() }).Stop()
		for ends > 0 {
			var event api.Event
			if !lines.Scan() || json.Unmarshal(lines.Bytes(), &event) != nil {
				stop()
				t.Fatalf("after %+v came %q and %s", events, lines.Text(), &stderr)
			}
			if events = append(events, event); event.Kind == api.EventEnded {
				ends--
			}
		}
		return events
	}, stop
}

func TestEventsComeOnceThroughFailoverAndRestart(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	controllers := c.Controllers(3)
	w1 := c.Worker("w1")

	untilEnds, stop := followEvents(t, w1.Client, "1")
	c.Leader().Submit("--array", "1-6", "true")
	seen := untilEnds(3)
	leader := c.Leader()
	leader.Kill()
	controllers[(slices.Index(controllers, leader)+1)%3].Submit("--array", "1-6", "false")
	seen = append(seen, untilEnds(6)...)
	stop()

	leader.Start()
	leader.Submit("--array", "1-6", "true")
	for _, n := range controllers {
		n.Stop()
	}
	for _, n := range controllers {
		n.Start()
	}
	untilEnds, _ = followEvents(t, leader.Client, seen[len(seen)-1].Cursor)
	seen = append(seen, untilEnds(9)...)

	var all []api.Event
	w1.JSON(&all, "events")
	if len(all) < len(seen) || !reflect.DeepEqual(all[:len(seen)], seen) {
		t.Fatalf("the follower saw\n%+v\nand the whole stream is\n%+v", seen, all)
	}
	ends := map[string]string{}
	for _, event := range seen {
		if event.Kind == api.EventEnded {
			ends[event.ID] += event.State
		}
	}
	jobs := w1.Jobs("--all", "--expand")
	if len(jobs) != len(ends) || slices.ContainsFunc(jobs, func(job api.Job) bool { return ends[job.ID] != string(job.State) }) {
		t.Errorf("the events say %v, and the list %+v", ends, jobs)
	}
}

func TestEventsOnTheCommandLine(t *testing.T) {
	t.Parallel()
	c1 := rig.New(t).Controller("c1", "--slots", "1")
	c1.AwaitEnd(c1.Submit("--name", "red\x1b[31m", "sh", "-c", "exit 3"))
	c1.Must("job", "kill", c1.Submit("--hold", "--array", "1-1000000", "true"))

	for flags, want := range map[string][]string{
		"--job 1":                       {`red\x1b[31m in normal`, "on c1", "EXIT, failed, exit code 3"},
		"--job 7,2_[3,5] --kind ended":  {"2_[1-1000000]"},
		"--kind submitted,ARRAY-ENDED":  {"submitted", "1000000 elements", "1000000 of 1000000 failed"},
		"--user nobody-at-all":          nil,
		"--from now --kind array-ended": nil,
	} {
		got := slices.Collect(strings.Lines(c1.Must(append([]string{"events", "--no-header"}, strings.Fields(flags)...)...)))
		if !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
	if got := c1.Must("events", "--json", "--job", "9"); got != "[]" {
		t.Errorf("no events are %q", got)
	}
	c1.Refused(1, "has only reached", "events", "--from", "99999999")
	c1.Refused(2, "did you mean", "events", "--kind", "endd")
	c1.Refused(2, "give an index", "events", "--from", "yesterday")
}

func TestARestoreIsOneEvent(t *testing.T) {
	t.Parallel()
	old := rig.New(t)
	c1, fresh := old.Controller("c1"), rig.New(t).Controller("c1")
	c1.Submit("true")
	backup := filepath.Join(old.Work, "backup")
	c1.Must("cluster", "backup", backup)
	fresh.Must("cluster", "restore", backup)
	fresh.Must("job", "release", "1")

	var events []api.Event
	fresh.JSON(&events, "events")
	if len(events) != 2 || events[0].Kind != api.EventRestored || events[1].Kind != api.EventReleased {
		t.Errorf("got %+v", events)
	}
}
