// Package render writes results as tables, pages, JSON and CSV. It escapes users' text, so that no terminal or
// spreadsheet interprets it.
package render

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Safe replaces, with Go escapes, every character that could move a terminal's cursor, change its state or reorder a
// line.
func Safe(text string) string {
	if !strings.ContainsFunc(text, isUnsafe) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if isUnsafe(r) {
			quoted := strconv.Quote(text[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		} else {
			out.WriteRune(r)
		}
		text = text[size:]
	}
	return out.String()
}

func isUnsafe(r rune) bool {
	const nonJoiner, joiner = 0x200c, 0x200d // Persian and emoji are spelled with these
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == utf8.RuneError || !unicode.IsGraphic(r) && r != nonJoiner && r != joiner
}

// CSVCell escapes text for CSV, so that a spreadsheet does not read it as a formula.
func CSVCell(text string) string {
	text = Safe(text)
	if start := strings.TrimSpace(text); start != "" && strings.Contains("=+-@", start[:1]) {
		return "'" + text
	}
	return text
}

// ShellJoin joins a command's arguments, quoted for a shell.
func ShellJoin(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.ContainsAny(word, " \t\n'\"\\$`|&;<>()[]{}*?#~!") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// IsTerminal reports whether w is a terminal that understands escape codes.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColour(w io.Writer) bool { return os.Getenv("NO_COLOR") == "" && IsTerminal(w) }

const bold, red, green, yellow, plain = "\x1b[1m", "\x1b[31m", "\x1b[32m", "\x1b[33m", "\x1b[0m"

// paintState colours the state of a job, worker, controller or queue.
func paintState(state string) string {
	switch state {
	case "RUN", "DONE", "OK", "LEADER", "OPEN":
		return green + state + plain
	case "HOLD", "SUSP", "RECONCILING", "DRAINING", "DRAINED", "JOINING", "CLOSED":
		return yellow + state + plain
	case "EXIT", "UNAVAIL":
		return red + state + plain
	}
	return state
}
