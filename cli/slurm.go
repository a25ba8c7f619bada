package cli

import "github.com/spf13/cobra"

func (a *app) slurmCommands() []*cobra.Command { return nil }
