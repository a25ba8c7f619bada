//go:build full

package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"xce/agent/api"
)

// witnessScript is every job's command. All the processes of a task share the
// lock on one file, so another attempt's file that is locked is an overlap.
const witnessScript = `
element=${XCE_ARRAY_INDEX:+_$XCE_ARRAY_INDEX}
name=$XCE_JOB_NAME$element
note() { echo "$1 $name $XCE_JOB_ID$element $XCE_ATTEMPT $XCE_RANK $XCE_HOST" >>journal; }
exec 9>>"$name.$XCE_ATTEMPT.$XCE_RANK.lock"
flock -n 9 || note overlap
note start
for lock in "$name".*.lock; do
	case $lock in
	"$name.$XCE_ATTEMPT".*) ;;
	*) flock -n -s "$lock" true || note overlap ;;
	esac
done
setsid sleep 7200 &
sleep "$1"
note end
[ "$XCE_ATTEMPT" -gt "$2" ]
`

// plan is what a job is to do.
type plan struct {
	api.Options
	seconds  float64
	failures int // how many of its first attempts exit 1
	output   string
}

// endless jobs outlast the test, unless they are killed.
const endless = 7200

func randomPlan(random *rand.Rand, name string) plan {
	p := plan{seconds: []float64{0, 0.3, 1, 3, 8, endless}[random.IntN(6)]}
	p.Name, p.TimeLimit = name, firstLimit
	p.Hold, p.Rerunnable = random.IntN(6) == 0, random.IntN(2) == 0
	p.output = []string{os.DevNull, servedNull}[random.IntN(2)]
	if random.IntN(3) == 0 {
		p.Key = name
	}
	if random.IntN(4) == 0 {
		p.Hosts, p.EachHost = 2+random.Int32N(2), true
	}
	if random.IntN(5) == 0 {
		p.failures, p.Retries = 1, random.Int32N(2)
	}
	return p
}

func (p plan) request(dir string) api.SubmitRequest {
	return api.SubmitRequest{Options: p.Options, Command: api.Command{
		Script: witnessScript, Args: []string{fmt.Sprint(p.seconds), fmt.Sprint(p.failures)},
		Dir: dir, Output: p.output, Env: []string{"PATH=" + os.Getenv("PATH")},
	}}
}

// note is a line that a task wrote about itself.
type note struct {
	event, id, host string
	attempt, rank   int32
}

// readJournal returns the notes of each job, by name.
func readJournal(t testing.TB, dir string) map[string][]note {
	text, err := os.ReadFile(filepath.Join(dir, "journal"))
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	notes := map[string][]note{}
	for line := range strings.Lines(string(text)) {
		var name string
		var n note
		if _, err := fmt.Sscan(line, &n.event, &name, &n.id, &n.attempt, &n.rank, &n.host); err != nil {
			t.Fatalf("the journal has %q: %v", line, err)
		}
		notes[name] = append(notes[name], n)
	}
	return notes
}

// liveTasks returns the lock files of the tasks that still have a process.
func liveTasks(t testing.TB, dir string) (live []string) {
	locks, _ := filepath.Glob(filepath.Join(dir, "*.lock"))
	for _, lock := range locks {
		file, err := os.Open(lock)
		if err != nil {
			t.Fatal(err)
		}
		if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil {
			live = append(live, filepath.Base(lock))
		}
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // a child between fork and exec shares the file
		file.Close()
	}
	return live
}
