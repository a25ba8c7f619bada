package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/format"
	"xce/cli/render"
	"xce/fsm/model"
)

func eventsCommand(a *base.App) *cobra.Command {
	var (
		request  api.EventsRequest
		userArgs []string
	)
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what has happened to jobs, workers and the policy",
		Long: `Show what has happened to jobs, workers and the policy, as far back as the log is kept.

With --follow it shows new events as they come, and --json prints one object a line.
Give an event's cursor to --from, and the stream goes on just after that event.`,
		Example: `  xce events --job 17
  xce events --follow --user ann --kind ended
  xce events --follow --json --from 4711`,
		Args: arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if request.Follow {
				request.From = cmp.Or(request.From, api.FromNow)
			}
			ctx := cmd.Context()
			users, err := a.ResolveUsers(ctx, userArgs)
			if err != nil {
				return err
			}
			if len(request.IDs) > 0 {
				err = a.CheckJobs(ctx, request.IDs)
			}
			if base.IsUnavailable(err) {
				return err
			} else if err != nil { // a job's events outlast its record, and the job may not have been submitted yet
				a.Notef("warning: %v", err)
			}
			return printEvents(ctx, a, request, users)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&request.Follow, "follow", "f", false, "keep printing new events")
	flags.Var(arg.Into(&request.From, parseCursor), "from", "begin at a log `INDEX`, a cursor, oldest or now (default oldest; with --follow, now)")
	flags.Var(arg.AppendAll(&request.IDs, parseJobList), "job", "only the events of the jobs or elements `ID,...`")
	flags.Var(arg.AppendList(&userArgs, parse.Text), "user", "only the events of the jobs of `USER,...`")
	flags.Var(arg.AppendList(&request.Kinds, parse.OneOf(api.EventKinds()...)), "kind",
		"only events of `KIND,...`: "+strings.ReplaceAll(strings.Trim(fmt.Sprint(api.EventKinds()), "[]"), " ", ", "))
	return a.WithZoneCheck(a.WithTable(cmd))
}

func parseCursor(text string) (string, error) {
	if text != api.FromOldest && text != api.FromNow && (text == "" || strings.Trim(text, "0123456789.") != "") {
		return "", errors.New("give an index, an event's cursor, oldest or now")
	}
	return text, nil
}

func parseJobList(text string) ([]string, error) {
	ids := model.SplitIDs(text, ',')
	for i, id := range ids {
		ids[i] = strings.TrimSpace(id)
		if _, err := model.ParseTarget(ids[i]); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func printEvents(ctx context.Context, a *base.App, request api.EventsRequest, users []string) error {
	client, err := a.Connect()
	if err != nil {
		return err
	}
	if len(users) == 1 { // the server can filter by only one user
		request.User = users[0]
	}
	ofOtherUser := func(event api.Event) bool {
		return len(users) > 1 && (event.ID == "" || !slices.Contains(users, event.User))
	}
	write, finish := eventWriter(a, request.Follow)
	var cursor string
	for page, err := range client.EventPages(ctx, request) {
		if base.IsUnavailable(err) && cursor != "" {
			return fmt.Errorf("%w; go on with --from %s", err, cursor)
		} else if err != nil {
			return err
		}
		if cursor == "" && page.From != "1" && cmp.Or(request.From, api.FromOldest) == api.FromOldest {
			a.Notef("events before index %s are no longer kept", page.From)
		}
		if err := write(slices.DeleteFunc(page.Events, ofOtherUser)); err != nil {
			return err
		}
		cursor = page.Cursor
	}
	return finish()
}

// eventWriter returns functions that write a page of events, and end the output.
func eventWriter(a *base.App, follow bool) (write func([]api.Event) error, finish func() error) {
	switch {
	case a.JSON && follow:
		return func(events []api.Event) error { return render.JSONLines(a.Stdout, events) }, func() error { return nil }
	case a.JSON:
		list := render.NewJSONList[api.Event](a.Stdout)
		return func(events []api.Event) (err error) {
			for i := range events {
				err = cmp.Or(err, list.Add(&events[i]))
			}
			return err
		}, list.Close
	}
	table := render.NewTable(a.Stdout, !a.NoHeader, "INDEX", "TIME", "KIND", "SUBJECT", "USER", "INFO")
	return func(events []api.Event) error {
		for _, event := range events {
			table.Row(strconv.FormatUint(event.Index, 10), event.Time.Local().Format("2006-01-02T15:04:05"), string(event.Kind),
				cmp.Or(event.ID, event.Worker), event.User, eventInfo(event))
		}
		if len(events) == 0 {
			return nil // the header is written with the first rows, which set the widths
		}
		return table.Flush()
	}, table.Flush
}

func eventInfo(event api.Event) string {
	parts := []string{event.State, string(event.Reason)}
	switch event.Kind {
	case api.EventSubmitted:
		if parts = append(parts, event.Name+" in "+event.Queue); event.Elements > 0 {
			parts = append(parts, format.Plural(event.Elements, "element"))
		}
	case api.EventStarted:
		if parts = append(parts, "on "+format.Hosts(event.Hosts)); event.Attempt > 1 {
			parts = append(parts, fmt.Sprint("attempt ", event.Attempt))
		}
	}
	if event.ExitCode != nil && *event.ExitCode != 0 {
		parts = append(parts, fmt.Sprint("exit code ", *event.ExitCode))
	}
	return strings.Join(slices.DeleteFunc(append(parts, format.LocalizeTimes(event.Detail)), func(part string) bool { return part == "" }), ", ")
}
