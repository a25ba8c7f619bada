package cli

import "github.com/spf13/cobra"

func (a *app) eventCommands() []*cobra.Command { return nil }
