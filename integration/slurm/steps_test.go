package slurm

import (
	"os"
	"strings"
	"testing"
)

// TestStepsAsSlurm holds input, signals and the ends of steps to what Slurm does where it tracks processes by cgroup.
func TestStepsAsSlurm(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("testdata/steps.txt")
	if err != nil {
		t.Fatal(err)
	}
	shared, cases, _ := strings.Cut(string(text), "\n== ")
	s := newSite(t, "32", "w1", "w2")
	for block := range strings.SplitSeq(cases, "\n== ") {
		name, rest, _ := strings.Cut(block, "\n")
		lines, want, _ := strings.Cut(rest, "\n--\n")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result := s.within(t).shell(shared + "\n" + lines); strings.TrimSpace(result.Stdout) != strings.TrimSpace(want) {
				t.Errorf("%s\ngot:\n%swant:\n%s\nstderr:\n%s", lines, result.Stdout, want, result.Stderr)
			}
		})
	}
}
