package cli

import (
	"io"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
)

func (a *app) clusterCA() *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:     "ca",
		Short:   "Print the certificate with which curl or a browser can verify a controller",
		Example: "  xce cluster ca > ca.pem",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			authority, err := call(cmd.Context(), a, api.ClusterCA, api.None{})
			switch {
			case err != nil:
				return err
			case a.json:
				return render.JSON(a.stdout, authority)
			}
			_, err = io.WriteString(a.stdout, authority.PEM)
			return err
		},
	})
}
