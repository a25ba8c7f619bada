// Package slurm is Slurm's commands, as a thin layer over xce's client.
package slurm

import (
	"context"
	"io"

	"xce/cli/compat"
	"xce/cli/slurm/cluster"
	"xce/cli/slurm/jobs"
	"xce/cli/slurm/launch"
	"xce/cli/slurm/report"
)

// Commands lists the commands.
func Commands() compat.Commands {
	return compat.Commands{
		{Name: "sbatch", Run: launch.Run},
		{Name: "srun", Run: launch.Run},
		{Name: "salloc", Run: launch.Run},
		report.Command("squeue", jobs.Squeue),
		report.Command("sacct", jobs.Sacct),
		report.Command("scancel", jobs.Scancel),
		report.Command("scontrol", scontrol),
		report.Command("sinfo", cluster.Sinfo),
		report.Command("sacctmgr", cluster.Sacctmgr),
		report.Command("sstat", jobs.Sstat),
		report.Command("seff", jobs.Seff),
	}
}

// Names lists the commands.
func Names() []string { return Commands().Names() }

// Provides reports whether name is one of the commands.
func Provides(name string) bool { return Commands().Find(name) != nil }

// Run carries out the named command and returns its exit status.
func Run(ctx context.Context, name string, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	return Commands().Find(name).Main(ctx, args, stdin, stdout, stderr)
}
