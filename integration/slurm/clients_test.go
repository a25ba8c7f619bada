//go:build full

package slurm

import (
	"path/filepath"
	"testing"
)

func TestSnakemake(t *testing.T) {
	workflow, err := filepath.Abs("testdata/Snakefile")
	if err != nil {
		t.Fatal(err)
	}
	s := newSite(t, "2", "w1")
	s.output("cp " + workflow + " .; USER=$(id -un) snakemake --slurm --jobs 2 --max-status-checks-per-second 1 --default-resources runtime=5 mem_mb=1000")
	if got := s.output("cat joined"); got != "left 0\nright 0" {
		t.Errorf("the workflow made %q", got)
	}
}
