package admin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
			strings.Join(slurm.Names(), ", ") + ".\n\nIt replaces links to another xce, and nothing else.",
		Example: "  xce slurm install ~/.local/bin",
		Args:    arg.Exactly("DIR"),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := installSlurm(args[0]); err != nil {
				return err
			}
			return a.Printf("Linked %s in %s", strings.Join(slurm.Names(), ", "), args[0])
		},
	}
}

// installSlurm changes nothing unless every name is free.
func installSlurm(dir string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	for _, name := range slurm.Names() {
		link := filepath.Join(dir, name)
		target, err := os.Readlink(link)
		if _, statErr := os.Lstat(link); statErr == nil && (err != nil || target != binary && !strings.HasPrefix(filepath.Base(target), "xce")) {
			return fmt.Errorf("%s exists and is not a link to xce; remove it, or choose a folder that comes earlier in PATH", link)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range slurm.Names() {
		// By a rename, so that a running job never finds the name missing.
		link, fresh := filepath.Join(dir, name), filepath.Join(dir, "."+name+".new")
		if err := os.Remove(fresh); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.Symlink(binary, fresh); err != nil {
			return err
		}
		if err := os.Rename(fresh, link); err != nil {
			return err
		}
	}
	return nil
}
