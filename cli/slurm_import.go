package cli

import (
	"github.com/spf13/cobra"

	"xce/cli/slurm/conf"
)

func (a *app) slurmImportCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "import FILE",
		Short:   "Print the policy that matches a slurm.conf, and list what cannot be carried over",
		Example: "  xce slurm import /etc/slurm/slurm.conf > policy.yaml",
		Args:    exactly("FILE"),
		RunE: func(_ *cobra.Command, args []string) error {
			result, err := conf.Import(args[0], func(name string) ([]byte, error) { return a.readFile(name, conf.MaxFileSize) })
			if err != nil {
				return err
			}
			if len(result.Notes) > 0 {
				a.notef("not carried over, or not exactly:")
			}
			for _, note := range result.Notes {
				a.notef("  %s", note)
			}
			_, err = a.stdout.Write(result.Policy)
			return err
		},
	}
}
