// Package slurm is Slurm's commands, as a thin layer over xce's client. The binary
// acts as one of them when it is called by that name.
package slurm

import (
	"context"
	"fmt"
	"io"
	"slices"

	"xce/agent/api"
	"xce/cli/render"
	"xce/cli/slurm/launch"
	"xce/cli/slurm/status"
)

// Names lists the commands.
func Names() []string {
	return []string{"sbatch", "srun", "salloc", "squeue", "sacct", "scancel", "scontrol", "sinfo", "sacctmgr", "sstat", "seff"}
}

// Provides reports whether name is one of the commands.
func Provides(name string) bool { return slices.Contains(Names(), name) }

// Run carries out the named command and returns its exit status.
func Run(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	client, err := api.NewClient("", "") // which connects only when it is first called
	if err != nil {
		fmt.Fprintf(stderr, "%s: error: %s\n", name, render.Safe(err.Error()))
		return 1
	}
	defer client.Close()
	switch name {
	case "sbatch", "srun", "salloc":
		return launch.Run(ctx, client, name, args, stdin, stdout, stderr)
	}
	return status.Run(ctx, client, name, args, stdout, stderr)
}
