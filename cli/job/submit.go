package job

import (
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/agent/parse"
	"xce/cli/arg"
	"xce/cli/base"
	"xce/cli/render"
	"xce/cli/script"
)

const (
	maxCommandsFile = 256 << 20
	// batchBytes keeps a batch of commands within one Raft entry of moderate size.
	batchBytes = 400_000
)

// submitResult is what submit --json prints for each job.
type submitResult struct {
	ID       string `json:"id"`
	Queue    string `json:"queue"`
	Existing bool   `json:"existing"`
}

func submitCommand(a *base.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [OPTIONS] [--] COMMAND [ARG...]",
		Short: "Put a job in the queue",
		Long: `Put a job in the queue, and print its id.

Options stop at the first word of the command, and no shell sees its arguments.
Output goes to xce-ID.out unless --output names another file.`,
		Example: `  xce job submit --slots 4 --mem 8G --time 2h make -j4
  xce job submit --array 1-100%10 sh -c './shard $XCE_ARRAY_INDEX'
  xce job submit --after ok:17 --script report.sh
  xce job submit --from commands.txt`,
	}
	s := newSubmission(cmd)
	var from string
	cmd.Flags().Var(arg.Into(&from, parse.Text), "from", "submit a job for each line of `FILE` (- for standard input)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case a.JSON && s.quiet:
			return base.Usagef("give --json or --quiet, not both")
		case from != "" && (len(args) > 0 || s.script != ""):
			return base.Usagef("--from takes the place of a command or --script; give only one")
		case from != "" && s.Submit.Key != "":
			return base.Usagef("--key names one job, so it cannot go with --from")
		case from == "" && s.script == "":
			if err := requireCommand(cmd, args); err != nil {
				return err
			}
		}
		request, err := s.request(a, args)
		if err != nil {
			return err
		}
		if from != "" {
			return submitFrom(cmd.Context(), a, from, request, s)
		}
		reply, err := base.Call(cmd.Context(), a, api.JobSubmit, request)
		if err != nil {
			return err
		}
		a.Warn(reply.Warnings)
		job := submitResult{reply.IDs[0], reply.Queue, reply.Existing}
		if err := base.PrintResult(a, job, "%s", job.line(s.quiet)); err != nil {
			return fmt.Errorf("job %s was submitted, but its id could not be printed: %w", job.ID, err)
		}
		return nil
	}
	return a.WithJSON(cmd)
}

func (s submitResult) line(quiet bool) string {
	switch {
	case quiet:
		return s.ID
	case s.Existing:
		return fmt.Sprintf("Job %s already has this key", s.ID)
	}
	return fmt.Sprintf("Submitted job %s to queue %s", s.ID, s.Queue)
}

// submitFrom submits the commands in a file, once all of them are known to be
// well formed. If a batch fails, the ids from the earlier batches are still printed.
func submitFrom(ctx context.Context, a *base.App, file string, request api.SubmitRequest, s *submission) (err error) {
	data, err := a.ReadFile(file, maxCommandsFile)
	if err != nil {
		return err
	}
	commands, err := script.Commands(string(data), batchBytes)
	if err != nil {
		return fmt.Errorf("%s: %w", base.FileLabel(file), err)
	}
	if err := s.checkScriptCommands(a, commands...); err != nil {
		return err
	}
	var (
		accepted int
		warned   []string
		jobs     []submitResult
	)
	for request.Commands = range batches(commands, request.After) {
		reply, callErr := base.Call(ctx, a, api.JobSubmit, request)
		if callErr != nil && accepted == 0 {
			return callErr
		}
		if callErr != nil {
			err = fmt.Errorf("after the first %d of %d commands were submitted: %w", accepted, len(commands), callErr)
			break
		}
		accepted += len(reply.IDs)
		if !slices.Equal(reply.Warnings, warned) {
			warned = reply.Warnings
			a.Warn(warned)
		}
		var lines strings.Builder
		for _, id := range reply.IDs {
			if job := (submitResult{ID: id, Queue: reply.Queue}); a.JSON {
				jobs = append(jobs, job)
			} else {
				lines.WriteString(job.line(s.quiet) + "\n")
			}
		}
		if _, err := io.WriteString(a.Stdout, lines.String()); err != nil {
			return err
		}
	}
	if a.JSON {
		if err := render.JSON(a.Stdout, jobs); err != nil {
			return err
		}
	}
	return err
}

// batches splits commands into groups that each fit in one request.
func batches(commands [][]string, after []string) iter.Seq[[][]string] {
	dependencies := strings.Count(strings.Join(after, ""), ":") // a colon comes before each job id
	maxCommands := min(api.MaxBulk, max(1, api.MaxBulkDependencies/max(1, dependencies)))
	const wordOverhead = 5 // the most that CBOR adds
	return func(yield func([][]string) bool) {
		start, bytes := 0, 0
		for i, command := range commands {
			size := wordOverhead
			for _, word := range command {
				size += len(word) + wordOverhead
			}
			if i > start && (i-start == maxCommands || bytes+size > batchBytes) {
				if !yield(commands[start:i]) {
					return
				}
				start, bytes = i, 0
			}
			bytes += size
		}
		yield(commands[start:])
	}
}
