// Package slurm is Slurm's commands, as a thin layer over xce's client. The binary
// acts as one of them when it is called by that name.
package slurm

import (
	"context"
	"io"
	"slices"

	"xce/cli/slurm/launch"
	"xce/cli/slurm/status"
)

// Names lists the commands.
func Names() []string {
	return []string{"sbatch", "srun", "salloc", "squeue", "sacct", "scancel", "scontrol", "sinfo", "sacctmgr"}
}

// Provides reports whether name is one of the commands.
func Provides(name string) bool { return slices.Contains(Names(), name) }

// Run carries out the named command and returns its exit status.
func Run(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	switch name {
	case "sbatch", "srun", "salloc":
		return launch.Run(ctx, name, args, stdin, stdout, stderr)
	}
	return status.Run(ctx, name, args, stdout, stderr)
}
