package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
	"xce/fsm/model/units"
)

func (a *app) limitCommand() *cobra.Command {
	return group("limit", "See the limits, and how much of each is used",
		listNamed(a, "List the limits", api.LimitList, []string{"NAME", "PER", "MOST_USED", "MAX", "MATCH"}, func(l api.Limit) []string {
			return []string{l.Name, strings.Join(l.Per, ","), formatAmounts(mostUsed(l)), formatAmounts(l.Max), formatLists(l.Match)}
		}),
		a.showLimitCommand())
}

// mostUsed returns, for each resource that a limit caps, the most that any of its instances uses.
func mostUsed(limit api.Limit) map[string]int64 {
	most := map[string]int64{}
	for name := range limit.Max {
		most[name] = 0
	}
	for _, usage := range limit.Usage {
		most[usage.Resource] = max(most[usage.Resource], usage.Accounted)
	}
	return most
}

func (a *app) showLimitCommand() *cobra.Command {
	return a.withTable(&cobra.Command{
		Use:   "show NAME",
		Short: "Describe a limit, and list its instances that are in use",
		Args:  exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			limit, err := call(cmd.Context(), a, api.LimitShow, api.NameRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return a.printLimit(limit)
		},
	})
}

func (a *app) printLimit(limit api.Limit) error {
	if a.json {
		return render.JSON(a.stdout, limit)
	}
	if !a.noHeader {
		if err := limitPage(limit).Write(a.stdout); err != nil {
			return err
		}
		fmt.Fprintln(a.stdout)
	}
	columns := []string{"USER", "QUEUE", "PROJECT", "HOST", "RESOURCE", "ACCOUNTED", "CAPACITY"}
	return tabulate(a, limit.Usage, columns, func(u api.LimitUsage) []string {
		return []string{u.User, u.Queue, u.Project, u.Host, u.Resource,
			units.Quantity(u.Resource, u.Accounted), units.Quantity(u.Resource, u.Capacity)}
	})
}

func limitPage(limit api.Limit) *render.Page {
	var page render.Page
	page.Add("Limit", limit.Name)
	page.Add("Matches", cmp.Or(formatLists(limit.Match), "all jobs"))
	page.Add("Per", strings.Join(limit.Per, ", "))
	page.Add("Max", formatAmounts(limit.Max))
	return &page
}
