package admin

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/render"
)

// Workers, queues and limits are listed, shown and switched in the same way.

func listNamed[T any](a *base.App, short string, endpoint api.Endpoint[api.None, []T], columns []string, row func(T) []string) *cobra.Command {
	return a.WithTable(&cobra.Command{
		Use:   "list",
		Short: short,
		Args:  arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			items, err := base.Call(cmd.Context(), a, endpoint, api.None{})
			if err != nil {
				return err
			}
			return base.PrintTable(a, items, columns, row)
		},
	})
}

func showNamed[T any](a *base.App, short string, endpoint api.Endpoint[api.NameRequest, T], page func(T) *render.Page) *cobra.Command {
	return a.WithJSON(&cobra.Command{
		Use:   "show NAME",
		Short: short,
		Args:  arg.Exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			item, err := base.Call(cmd.Context(), a, endpoint, api.NameRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return base.PrintPage(a, item, page)
		},
	})
}

func switchNamed(a *base.App, verb, short, done string, endpoint api.Endpoint[api.NameRequest, api.None]) *cobra.Command {
	return a.WithJSON(&cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args:  arg.Exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			request := api.NameRequest{Name: args[0]}
			if _, err := base.Call(cmd.Context(), a, endpoint, request); err != nil {
				return err
			}
			return base.PrintResult(a, request, "%s %s", done, request.Name)
		},
	})
}
