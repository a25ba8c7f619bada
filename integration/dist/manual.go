package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"xce/agent/config"
	"xce/cli"
)

// shared returns what goes under share/. Systems differ in where zsh looks.
func shared(zshDir string) ([]file, error) {
	root := cli.Commands()
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	return append(pages(root),
		file{"bash-completion/completions/xce", 0o644, bash.Bytes()},
		file{zshDir + "/_xce", 0o644, zsh.Bytes()},
		file{"fish/vendor_completions.d/xce.fish", 0o644, fish.Bytes()},
	), err
}

// pages returns the manual pages of a command and of those beneath it.
func pages(cmd *cobra.Command) []file {
	files := []file{{"man/man1/" + pageName(cmd) + ".1.gz", 0o644, compress(page(cmd))}}
	for _, child := range children(cmd) {
		files = append(files, pages(child)...)
	}
	return files
}

func children(cmd *cobra.Command) (shown []*cobra.Command) {
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			shown = append(shown, child)
		}
	}
	return shown
}

func pageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func page(cmd *cobra.Command) []byte {
	var p roff
	p.put(`.TH %s 1 "" xce "xce manual"`, strings.ToUpper(pageName(cmd)))
	p.put(".nh\n.ad l\n.SH NAME\n%s \\- %s", pageName(cmd), cmd.Short)
	if cmd.HasAvailableSubCommands() {
		p.put(".SH SYNOPSIS\n%s COMMAND", cmd.CommandPath())
	} else {
		p.put(".SH SYNOPSIS\n%s", cmd.UseLine())
	}
	p.put(".SH DESCRIPTION")
	for paragraph := range strings.SplitSeq(cmp.Or(strings.TrimSpace(cmd.Long), cmd.Short+"."), "\n\n") {
		if strings.Contains(paragraph, "  ") || strings.Contains(paragraph, "\t") { // a table or a command
			p.put(".PP\n.nf\n%s\n.fi", paragraph)
		} else {
			p.put(".PP\n%s", paragraph)
		}
	}
	if cmd.HasAvailableSubCommands() {
		p.put(".SH COMMANDS")
		for _, child := range children(cmd) {
			p.put(".TP\n.BR %s (1)\n%s", pageName(child), child.Short)
		}
	}
	if cmd.HasAvailableLocalFlags() || cmd.HasAvailableInheritedFlags() {
		p.put(".SH OPTIONS")
		cmd.LocalFlags().VisitAll(p.flag)
		cmd.InheritedFlags().VisitAll(p.flag)
	}
	if cmd.Example != "" {
		p.put(".SH EXAMPLES\n.nf\n%s\n.fi", cmd.Example)
	}
	if cmd.HasParent() {
		p.put(".SH SEE ALSO\n.BR %s (1)", pageName(cmd.Parent()))
	}
	return p.Bytes()
}

// roff is the source of a manual page.
type roff struct{ bytes.Buffer }

// put writes a line of markup, in which the texts stay text.
func (p *roff) put(markup string, texts ...string) {
	escaper := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "\n.", "\n\\&.")
	var escaped []any
	for _, text := range texts {
		escaped = append(escaped, escaper.Replace("\n" + text)[1:])
	}
	fmt.Fprintf(p, markup+"\n", escaped...)
}

func (p *roff) flag(flag *pflag.Flag) {
	if flag.Hidden {
		return
	}
	spelling := "--" + flag.Name
	if flag.Shorthand != "" {
		spelling = "-" + flag.Shorthand + ", " + spelling
	}
	value, usage := pflag.UnquoteUsage(flag)
	p.put(".TP\n\\fB%s\\fR \\fI%s\\fR\n%s", spelling, value, usage)
}

// sampleConfig is an agent's file in which every option is a comment.
func sampleConfig() []byte {
	text := []byte(`# The settings of this host's agent; see xce-agent(1). After a change, run
# "systemctl restart xce". Jobs run on through that.
#
# With nothing set, the host is a cluster of one that only it can reach. To let
# others join, set bind. To join another, set join and token, or run "xce join".
`)
	for _, option := range config.Options() {
		if option.Usage == "" {
			continue
		}
		value, usage := pflag.UnquoteUsage(&pflag.Flag{Usage: option.Usage})
		if option.Repeats {
			value = "[" + value + "]"
		}
		text = fmt.Appendf(text, "\n# %s%s.\n#%s: %s\n", strings.ToUpper(usage[:1]), usage[1:], option.Name, value)
	}
	return text
}
