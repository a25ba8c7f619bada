package launch

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestPropagate(t *testing.T) {
	const all = "[as core cpu data fsize memlock nofile nproc rss stack]"
	for _, c := range []struct{ line, directive, named, inherited string }{
		{"", "", "[]", all},
		{"--export=NIL", "", "[]", all},
		{"--propagate", "", all, "[]"},
		{"", "--propagate=ALL", all, "[]"},
		{"--propagate=none", "--propagate=ALL", "[]", "[]"},
		{"", "--propagate=STACK,RLIMIT_CORE,nofile", "[core nofile stack]", "[]"},
	} {
		request, stderr, _ := batchRequest(t, c.line, "#SBATCH "+c.directive)
		named, inherited := slices.Sorted(maps.Keys(request.Ulimits)), slices.Sorted(maps.Keys(request.InheritedUlimits))
		if fmt.Sprint(named) != c.named || fmt.Sprint(inherited) != c.inherited || stderr != "" {
			t.Errorf("%+v names %v and inherits %v; %s", c, named, inherited, stderr)
		}
	}
	const want = `line 2: Invalid --propagate specification: "STAK" is not a ulimit`
	if _, stderr, status := batchRequest(t, "", "#SBATCH --propagate=CORE,STAK"); status != exitUsage || !strings.Contains(stderr, want) {
		t.Errorf("a bad name gave %d and %q", status, stderr)
	}
}

func TestOnlyATmpDirWithAValueStands(t *testing.T) {
	t.Setenv("TMPDIR", "/inherited")
	for line, want := range map[string]string{
		"": "false [TMPDIR=/inherited]", "--export=NIL": "false []", "--export=ALL,TMPDIR=/own": "true [TMPDIR=/inherited TMPDIR=/own]",
		"--export=ALL,TMPDIR": "false [TMPDIR=/inherited TMPDIR=/inherited]",
	} {
		request, stderr, _ := batchRequest(t, line)
		entries := slices.DeleteFunc(request.Env, func(entry string) bool { return !strings.HasPrefix(entry, "TMPDIR") })
		if got := fmt.Sprint(request.OwnTmpDir, entries); got != want {
			t.Errorf("%q gave %s, want %s; %s", line, got, want, stderr)
		}
	}
}
