package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"xce/agent"
	"xce/agent/logsink"
	"xce/agent/supervisor"
)

func agentCommand() *cobra.Command {
	type setting struct {
		option agent.Option
		text   string
	}
	var (
		file     string
		settings []setting // applied after the file, so that they win
	)
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run this host's node",
		Long: `Run this host's node, until SIGTERM or SIGINT. Its jobs run on after that.

With no flags it is a cluster of one, with the host's cores and memory. Restarted on
the same data directory, it is the same node, and remembers its name and address.`,
		Example: `  xce agent
  xce agent --bind 10.0.0.1:7460 --slots 0 --http 10.0.0.1:7480
  xce agent --join 10.0.0.1:7460 --token "$TOKEN" --resource gpu=4 --label rack=a`,
		Args: exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config := agent.NewConfig()
			config.Remarks = slices.Concat(remarksOn(cmd.Flags(), nil))
			config.OnRead = func(option, text string) {
				if remark := remarkOnFile(cmd.Flags().Lookup(option), text); remark != "" {
					config.Remarks = append(config.Remarks, file+": "+remark)
				}
			}
			if file != "" {
				if err := config.ReadFile(file); err != nil {
					return err
				}
			}
			for _, s := range settings {
				if err := s.option.Set(&config, s.text); err != nil {
					return usagef("--%s: %w", s.option.Name, err)
				}
			}
			if err := config.HTTP.Check(); err != nil {
				return usageError{err}
			}
			return runAgent(cmd, config)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(into(&file, parseText), "config", "read a YAML `FILE` whose keys are these flags' names; flags win")
	for _, option := range agent.Options() {
		collect := each(parseText, func(text string) { settings = append(settings, setting{option, text}) })
		flags.VarPF(collect, option.Name, "", option.Usage).Hidden = option.Usage == ""
	}
	return cmd
}

// remarkOnFile says if a value in the configuration file gives way to its flag, or else how it is taken if that is in doubt.
func remarkOnFile(flag *pflag.Flag, text string) string {
	if given := givenValues(flag); len(given) > 0 && !strings.Contains(placeholder(flag), "=") {
		return onlyIf(given[len(given)-1] != text, "the command line overrides its "+flag.Name)
	}
	return readingOf(flag, text)
}

func runAgent(cmd *cobra.Command, config agent.Config) error {
	ctx, restore := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(ctx, restore) // a second signal does not wait

	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or the agent would die with its log's reader
	stderr := logsink.New(cmd.ErrOrStderr())
	defer stderr.Flush(2 * time.Second)
	log := hclog.New(&hclog.LoggerOptions{Level: config.LogLevel, JSONFormat: config.LogJSON, Output: stderr})
	stderr.OnDrop = func(lines int) { log.Error("lines were dropped, since the log could not be written", "lines", lines) }

	err := agent.Run(ctx, config, log)
	switch {
	case errors.Is(err, agent.ErrNoToken) || errors.Is(err, agent.ErrNoJoin):
		err = usageError{err}
	case err != nil && config.LogJSON && log.IsError():
		// The last line is the one that a log's reader most needs to parse.
		log.Error("cannot go on", "error", err)
		if unavailable(err) {
			return exitStatus(exitUnavailable)
		}
		return exitStatus(exitFailed)
	}
	return exitStatus((&app{stderr: stderr}).finish(err))
}

func supervisorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "supervisor DIR",
		Short:  "Own this host's tasks; the agent starts it",
		Hidden: true,
		Args:   exactly("DIR"),
		RunE:   func(_ *cobra.Command, args []string) error { return supervisor.Serve(args[0]) },
	}
}
