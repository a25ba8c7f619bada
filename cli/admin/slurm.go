package admin

import (
	"strings"

	"github.com/spf13/cobra"

	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/slurm"
)

func slurmCommand(a *base.App) *cobra.Command {
	return base.Group("slurm", "Provide Slurm's commands, and import its configuration", slurmInstallCommand(a), slurmImportCommand(a))
}

func slurmInstallCommand(a *base.App) *cobra.Command {
	return &cobra.Command{
		Use:   "install DIR",
		Short: "Link sbatch, squeue and the rest to this binary",
		Long: "Make DIR, and link these names in it to this binary, which acts by the name that it is\ncalled with: " +
			strings.Join(slurm.Commands().Names(), ", ") + ".\n\nIt replaces links to another xce, and nothing else.",
		Example: "  xce slurm install ~/.local/bin",
		Args:    arg.Exactly("DIR"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := slurm.Commands().Install(args[0]); err != nil {
				return err
			}
			return a.Printf("Linked %s in %s", strings.Join(slurm.Commands().Names(), ", "), args[0])
		},
	}
}
