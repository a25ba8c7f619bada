package cli

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
)

// Workers, queues and limits are listed, shown and switched in the same way.

func listNamed[T any](a *app, short string, endpoint api.Endpoint[api.None, []T], columns []string, row func(T) []string) *cobra.Command {
	return a.withTable(&cobra.Command{
		Use:   "list",
		Short: short,
		Args:  exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := call(cmd.Context(), a, endpoint, api.None{})
			if err != nil {
				return err
			}
			return tabulate(a, items, columns, row)
		},
	})
}

func showNamed[T any](a *app, short string, endpoint api.Endpoint[api.NameRequest, T], page func(T) *render.Page) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   "show NAME",
		Short: short,
		Args:  exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			item, err := call(cmd.Context(), a, endpoint, api.NameRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return describe(a, item, page)
		},
	})
}

func (a *app) switchNamed(verb, short, done string, endpoint api.Endpoint[api.NameRequest, api.None]) *cobra.Command {
	return a.withJSON(&cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args:  exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := api.NameRequest{Name: args[0]}
			if _, err := call(cmd.Context(), a, endpoint, request); err != nil {
				return err
			}
			return report(a, request, "%s %s", done, request.Name)
		},
	})
}
