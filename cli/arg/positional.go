package arg

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"xce/cli/slurm/option"
	"xce/fsm/model"
)

// Exactly asks for one argument for each name. The last may end in "...", for
// one or more.
func Exactly(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s; usage: %s", strings.TrimSuffix(names[len(args)], "..."), cmd.UseLine())
		case len(args) > len(names) && !repeats:
			return fmt.Errorf("unexpected argument %.60q; usage: %s", args[len(names)], cmd.UseLine())
		case len(names) > 0 && args[0] == "": // as from a shell variable that is not set
			return fmt.Errorf("%s is empty; usage: %s", strings.TrimSuffix(names[0], "..."), cmd.UseLine())
		}
		return nil
	}
}

// OneJob asks for exactly one job id.
func OneJob(cmd *cobra.Command, args []string) error {
	return cobra.MatchAll(Exactly("ID"), JobIDs)(cmd, args)
}

// JobIDs validates job ids. It rewrites, in place, the long SLURM_JOB_ID of an element to the form 17_3.
func JobIDs(_ *cobra.Command, args []string) error {
	for i := range args {
		id := option.FromLongID(args[i])
		if _, err := model.ParseTarget(id); err != nil {
			_, asTyped := model.ParseTarget(args[i])
			return cmp.Or(asTyped, err)
		}
		args[i] = id
	}
	return nil
}
