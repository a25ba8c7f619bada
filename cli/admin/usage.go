package admin

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/render"
)

func usageCommand(a *base.App) *cobra.Command {
	request, asCSV := api.UsageRequest{By: "user"}, false
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Total the slot, memory and GPU hours that jobs have held",
		Example: "  xce usage --by project --since 30d\n  xce usage --since 2030-01-01 --csv",
		Args:    arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asCSV && a.JSON {
				return base.Usagef("give --csv or --json, not both")
			}
			a.WarnIfFuture(request.Since)
			totals, err := base.Call(cmd.Context(), a, api.UsageReport, request)
			if err != nil {
				return err
			}
			if asCSV {
				return writeUsageCSV(a.Stdout, request.By, totals, !a.NoHeader)
			}
			columns := []string{strings.ToUpper(request.By), "JOBS", "SLOT-HOURS", "MEM-GB-HOURS", "GPU-HOURS"}
			return base.PrintTable(a, totals, columns, func(u api.Usage) []string { return usageRow(u.Name, u, 2) })
		},
	}
	flags := cmd.Flags()
	flags.Var(arg.Into(&request.By, parse.OneOf("user", "project", "queue")), "by", "a row for each `KIND`: user, project or queue (default user)")
	flags.Var(arg.IntoOptional(&request.Since, parse.FromNow(parse.Since)), "since", "count from `TIME`: 2030-01-31, or 7d for that long ago")
	flags.BoolVar(&asCSV, "csv", false, "print CSV")
	return a.WithTable(cmd)
}

func usageRow(name string, u api.Usage, decimals int) []string {
	hours := func(h float64) string { return strconv.FormatFloat(h, 'f', decimals, 64) }
	return []string{name, fmt.Sprint(u.Jobs), hours(u.SlotHours), hours(u.MemGBHours), hours(u.GPUHours)}
}

func writeUsageCSV(w io.Writer, by string, totals []api.Usage, header bool) error {
	var rows [][]string
	if header {
		rows = append(rows, []string{by, "jobs", "slot_hours", "mem_gb_hours", "gpu_hours"})
	}
	for _, total := range totals {
		rows = append(rows, usageRow(render.CSVCell(total.Name), total, 6))
	}
	return csv.NewWriter(w).WriteAll(rows)
}
