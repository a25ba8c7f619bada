package slurm

import (
	"os"
	"testing"

	"xce/integration/rig"
)

func TestMain(m *testing.M) {
	status := m.Run()
	rig.RemoveBinary()
	os.Exit(status)
}
