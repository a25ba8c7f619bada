package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"xce/integration/rig"
)

// Together these are more than one reply to a worker may carry, and they
// alternate between sharing an environment and not.
func TestLargeEnvironmentsReachEachJob(t *testing.T) {
	t.Parallel()
	c := rig.New(t)
	c1 := c.Controller("c1")
	var ids []string
	for batch := range 8 {
		value := strings.Repeat(fmt.Sprint(batch), 100_000)
		commands := strings.Repeat(`sh -c 'echo "$C" | cut -c99999-'`+"\n", 3)
		output := c1.WithEnv("A="+value, "B="+value, "C="+value).WithStdin(commands).Must("job", "submit", "--quiet", "--from", "-")
		ids = append(ids, strings.Fields(output)...)
	}
	c.Worker("w1", "--slots", "24")
	c1.Must(append([]string{"job", "wait"}, ids...)...)
	for i, id := range ids {
		if got, _ := os.ReadFile(filepath.Join(c.Work, "xce-"+id+".out")); string(got) != fmt.Sprintf("%d%[1]d\n", i/3) {
			t.Errorf("job %s printed %q", id, got)
		}
	}
}
