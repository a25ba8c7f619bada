package admin

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"xce/agent"
	"xce/agent/config"
	"xce/agent/logsink"
	"xce/agent/parse"
	"xce/agent/supervisor"
	"xce/cli/arg"
	"xce/cli/attach"
	"xce/cli/base"
)

func agentCommand() *cobra.Command {
	type setting struct {
		option config.Option
		text   string
	}
	var (
		file     string
		settings []setting // applied after the file, so that flags override it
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
		Args: arg.Exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			conf := config.New()
			conf.Remarks = slices.Concat(arg.Notes(cmd.Flags(), nil))
			conf.OnRead = func(option, text string) {
				if note := arg.NoteOnConfigFile(cmd.Flags().Lookup(option), text); note != "" {
					conf.Remarks = append(conf.Remarks, file+": "+note)
				}
			}
			if file != "" {
				if err := conf.ReadFile(file); err != nil {
					return err
				}
			}
			for _, s := range settings {
				if err := s.option.Set(&conf, s.text); err != nil {
					return base.Usagef("--%s: %w", s.option.Name, err)
				}
			}
			if err := conf.HTTP.Check(); err != nil {
				return base.BadUsage(err)
			}
			return runAgent(cmd, conf)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(arg.Into(&file, parse.Text), "config", "read a YAML `FILE` whose keys are these flags' names; flags win")
	for _, option := range config.Options() {
		collect := arg.Each(parse.Text, func(text string) { settings = append(settings, setting{option, text}) })
		flags.VarPF(collect, option.Name, "", option.Usage).Hidden = option.Usage == ""
	}
	return cmd
}

func runAgent(cmd *cobra.Command, conf config.Config) error {
	ctx, restore := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(ctx, restore) // so that a second signal ends the process at once

	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // or the agent would die when its log's reader does
	stderr := logsink.New(cmd.ErrOrStderr())
	defer stderr.Flush(2 * time.Second)
	log := hclog.New(&hclog.LoggerOptions{Level: conf.LogLevel, JSONFormat: conf.LogJSON, Output: stderr})
	stderr.OnDrop = func(lines int) { log.Error("lines were dropped, since the log could not be written", "lines", lines) }

	err := agent.Run(ctx, conf, log)
	switch {
	case errors.Is(err, config.ErrNoToken) || errors.Is(err, config.ErrNoJoin):
		err = base.BadUsage(err)
	case err != nil && conf.LogJSON && log.IsError():
		// The last line is the one that a log's reader most needs to parse.
		log.Error("cannot go on", "error", err)
		if base.IsUnavailable(err) {
			return attach.ExitStatus(base.ExitUnavailable)
		}
		return attach.ExitStatus(base.ExitFailed)
	}
	return attach.ExitStatus((&base.App{Stderr: stderr}).Finish(err))
}

func supervisorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "supervisor DIR",
		Short:  "Own this host's tasks; the agent starts it",
		Hidden: true,
		Args:   arg.Exactly("DIR"),
		RunE:   func(_ *cobra.Command, args []string) error { return supervisor.Serve(args[0]) },
	}
}
