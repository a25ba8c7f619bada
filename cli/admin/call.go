package admin

import (
	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/render"
)

// runFunc is a cobra.Command's RunE.
type runFunc = func(cmd *cobra.Command, args []string) error

// callThen returns a runFunc that sends *request, as the flags have left it, and passes the reply to show.
func callThen[Request, Reply any](a *base.App, endpoint api.Endpoint[Request, Reply], request *Request, show func(Reply) error) runFunc {
	return func(cmd *cobra.Command, _ []string) error {
		reply, err := base.Call(cmd.Context(), a, endpoint, *request)
		if err != nil {
			return err
		}
		return show(reply)
	}
}

// callWithName is callThen for a command whose one argument goes in *name, a field of the request.
func callWithName[Request, Reply any](a *base.App, endpoint api.Endpoint[Request, Reply], request *Request, name *string, show func(Reply) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		*name = args[0]
		return callThen(a, endpoint, request, show)(cmd, args)
	}
}

// Workers, queues and limits share the commands below.

func listCommand[T any](a *base.App, short string, endpoint api.Endpoint[api.None, []T], columns []string, row func(T) []string) *cobra.Command {
	return a.WithTable(&cobra.Command{
		Use:   "list",
		Short: short,
		Args:  arg.Exactly(),
		RunE:  callThen(a, endpoint, &api.None{}, func(items []T) error { return base.PrintTable(a, items, columns, row) }),
	})
}

func showCommand[T any](a *base.App, short string, endpoint api.Endpoint[api.NameRequest, T], page func(T) *render.Page) *cobra.Command {
	var request api.NameRequest
	return a.WithJSON(&cobra.Command{
		Use:   "show NAME",
		Short: short,
		Args:  arg.Exactly("NAME"),
		RunE:  callWithName(a, endpoint, &request, &request.Name, func(item T) error { return base.PrintPage(a, item, page) }),
	})
}

// actionCommand returns a command such as "queue open NAME", which acts on one named thing and prints pastTense and the name.
func actionCommand(a *base.App, verb, short, pastTense string, endpoint api.Endpoint[api.NameRequest, api.None]) *cobra.Command {
	var request api.NameRequest
	return a.WithJSON(&cobra.Command{
		Use:   verb + " NAME",
		Short: short,
		Args:  arg.Exactly("NAME"),
		RunE: callWithName(a, endpoint, &request, &request.Name, func(api.None) error {
			return base.PrintResult(a, request, "%s %s", pastTense, request.Name)
		}),
	})
}
