package cli

import "github.com/spf13/cobra"

func (a *app) auditCommands() []*cobra.Command { return nil }
