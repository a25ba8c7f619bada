// Package sim is the "xce sim" commands, which record a cluster, replay a recording and simulate a trace.
package sim

import (
	"github.com/spf13/cobra"

	"xce/cli/base"
)

// Command returns "xce sim".
func Command(a *base.App) *cobra.Command {
	return base.Group("sim", "Record a cluster, replay it, and try a policy", recordCommand(a), replayCommand(a), runCommand(a))
}
