package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"xce/agent/api"
	"xce/cli/render"
	"xce/fsm/model/units"
)

// app holds what the commands share: the standard streams and the common flags.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	addr     string
	timeout  time.Duration
	json     bool
	noHeader bool

	// terse drops the notes that only restate a documented rule, and silent also those on values that may be misread.
	terse, silent bool

	client *api.Client
}

func (a *app) addClientFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.Var(into(&a.addr, parseText), "addr", "the `ADDRESS` of the cluster: an agent's socket, or HOST:PORT,... (default $XCE_ADDR)")
	flags.Var(into(&a.timeout, parsePositiveDuration), "timeout", "ride out an outage for this `DURATION` (default 30s)")
}

func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

func (a *app) withTable(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.noHeader, "no-header", false, "leave out the table's header")
	return a.withJSON(cmd)
}

func (a *app) connect() (*api.Client, error) {
	if a.client == nil {
		client, err := api.NewClient(a.addr, "")
		if err != nil {
			return nil, err
		}
		client.Timeout = cmp.Or(a.timeout, api.DefaultTimeout)
		a.client = client
	}
	return a.client, nil
}

// call makes one request of the cluster.
func call[Request, Reply any](ctx context.Context, a *app, endpoint api.Endpoint[Request, Reply], request Request) (Reply, error) {
	client, err := a.connect()
	if err != nil {
		var none Reply
		return none, err
	}
	return endpoint.Call(ctx, client, request)
}

// notef writes one line for the user on stderr.
func (a *app) notef(format string, args ...any) {
	fmt.Fprintln(a.stderr, "xce:", render.Safe(fmt.Sprintf(format, args...)))
}

// doubtf is notef for input that may have been meant otherwise.
func (a *app) doubtf(format string, args ...any) {
	if !a.silent {
		a.notef(format, args...)
	}
}

// remindf is notef for a documented rule that has set some input aside.
func (a *app) remindf(format string, args ...any) {
	if !a.terse {
		a.notef(format, args...)
	}
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.notef("warning: %s", warning)
	}
}

// printf writes one line of the result on stdout.
func (a *app) printf(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, render.Safe(fmt.Sprintf(format, args...)))
	return err
}

// report writes a result as JSON if that was asked for, and else as one line.
func report[T any](a *app, result T, format string, args ...any) error {
	if a.json {
		return render.JSON(a.stdout, result)
	}
	return a.printf(format, args...)
}

// tabulate writes items as JSON if that was asked for, and else as a table.
func tabulate[T any](a *app, items []T, columns []string, row func(T) []string) error {
	if a.json {
		return render.JSON(a.stdout, items)
	}
	table := render.NewTable(a.stdout, !a.noHeader, columns...)
	for _, item := range items {
		table.Row(row(item)...)
	}
	return table.Flush()
}

// describe writes an item as JSON if that was asked for, and else as a page.
func describe[T any](a *app, item T, page func(T) *render.Page) error {
	if a.json {
		return render.JSON(a.stdout, item)
	}
	return page(item).Write(a.stdout)
}

// open opens a file, or standard input for "-".
func (a *app) open(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(a.stdin), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, cannotRead(name, err)
	}
	return file, nil
}

// readFile reads what open opens, of up to limit bytes.
func (a *app) readFile(name string, limit int64) ([]byte, error) {
	source, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if err != nil {
		return nil, cannotRead(name, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", fileLabel(name), units.Size(limit))
	}
	return data, nil
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", fileLabel(name), err)
}

func fileLabel(name string) string {
	if name == "-" {
		return "standard input"
	}
	return name
}
